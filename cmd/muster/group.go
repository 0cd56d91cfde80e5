package main

import "github.com/spf13/cobra"

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short}
	command.AddCommand(commands...)
	return command
}

// refuseUnknownCommands makes an unknown word an error below the top level too, where cobra would print help and succeed.
func refuseUnknownCommands(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch {
		case command.HasSubCommands():
			command.Args = cobra.NoArgs
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		case command.Name() == "help":
			command.Args = helpTopic
		}
	}
}

func helpTopic(help *cobra.Command, words []string) error {
	topic, rest, err := help.Root().Find(words)
	if err != nil || !topic.HasSubCommands() {
		return err
	}
	return cobra.NoArgs(topic, rest)
}
