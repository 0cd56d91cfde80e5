package main

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/render"
)

type userDataFunction struct{}

func (userDataFunction) Metadata(_ context.Context, _ function.MetadataRequest, response *function.MetadataResponse) {
	response.Name = "user_data"
}

func (userDataFunction) Definition(_ context.Context, _ function.DefinitionRequest, response *function.DefinitionResponse) {
	response.Definition = function.Definition{
		Description: "The user_data of a cluster's instances, byte for byte as the service gives it. It calls nothing.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "url", Description: "The service's URL as instances reach it."},
			function.StringParameter{Name: "name", Description: "The cluster's name."},
			function.StringParameter{Name: "boot_token", Description: "The cluster's boot token."},
		},
		VariadicParameter: function.MapParameter{
			Name: "options", ElementType: types.StringType,
			Description: "`ca` holds in PEM the only authorities to trust for the service. `format` is `stub`, which is the default, `stub-v2`, which new clusters should use, `include` or `ignition`.",
		},
		Return: function.StringReturn{},
	}
}

func (userDataFunction) Run(ctx context.Context, request function.RunRequest, response *function.RunResponse) {
	var (
		origin          render.Origin
		name, bootToken string
		options         []map[string]types.String
	)
	if response.Error = request.Arguments.Get(ctx, &origin.URL, &name, &bootToken, &options); response.Error != nil {
		return
	}
	format, optionsErr := readOptions(options, &origin)
	for argument, err := range []error{render.CheckURL(origin.URL), spec.CheckName(name), spec.CheckBootToken(bootToken), optionsErr} {
		if err != nil {
			response.Error = function.NewArgumentFuncError(int64(argument), err.Error())
			return
		}
	}
	response.Error = response.Result.Set(ctx, string(render.UserData(format)(origin, name, bootToken)))
}

func readOptions(given []map[string]types.String, origin *render.Origin) (format string, err error) {
	options := map[string]types.String{}
	for _, some := range given {
		maps.Copy(options, some)
	}
	for name := range options {
		if name != "ca" && name != "format" {
			return "", fmt.Errorf("%q is no option; there are ca and format", name)
		}
	}
	if format = options["format"].ValueString(); render.UserData(format) == nil {
		return "", errors.New("format must be " + render.FormatNames)
	}
	// The service passes its --tls-ca through the same function, so the two agree however the file was saved.
	if ca := options["ca"].ValueString(); ca != "" {
		if _, origin.CA, err = pki.Certificates(ca); err != nil {
			return "", fmt.Errorf("ca: %w", err)
		}
	}
	return format, nil
}

type caFunction struct{}

func (caFunction) Metadata(_ context.Context, _ function.MetadataRequest, response *function.MetadataResponse) {
	response.Name = "ca"
}

func (caFunction) Definition(_ context.Context, _ function.DefinitionRequest, response *function.DefinitionResponse) {
	response.Definition = function.Definition{
		Description: "In PEM, the CA that `muster serve --tls-auto` has under this key, as `muster ca` prints it. It calls nothing.",
		Parameters:  []function.Parameter{function.StringParameter{Name: "key", Description: "The store's key: the text of `--key-file` or `MUSTER_KEY`."}},
		Return:      function.StringReturn{},
	}
}

func (caFunction) Run(ctx context.Context, request function.RunRequest, response *function.RunResponse) {
	var text string
	if response.Error = request.Arguments.Get(ctx, &text); response.Error != nil {
		return
	}
	key, err := seal.ParseKey([]byte(text))
	if err != nil {
		response.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	response.Error = response.Result.Set(ctx, key.ServiceCA().PEM)
}
