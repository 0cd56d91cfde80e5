package render

import (
	"cmp"
	_ "embed"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/spec"
)

var (
	// The placeholders are Terraform's, so that templatefile gives the same bytes.
	//go:embed guest/stub.py
	stubTemplate string
	//go:embed guest/stub-v2.py
	stubV2Template string
	//go:embed guest/loader.py
	loaderTemplate string
)

// Stub returns the user_data of every instance of a cluster. Its bytes never change from release to release,
// because a change of user_data replaces machines. The cluster's name and boot token must be valid in a spec.
func Stub(o Origin, cluster, bootToken string) []byte {
	return fill(stubTemplate, o, cluster, bootToken)
}

// StubV2 is Stub for more images: it lets a boot go on that has no network yet, and heeds no proxy of the environment.
// Its bytes never change either.
func StubV2(o Origin, cluster, bootToken string) []byte {
	return fill(stubV2Template, o, cluster, bootToken)
}

// FormatNames lists the forms of user_data, for an error to name.
const FormatNames = "stub, stub-v2, include or ignition"

// UserData returns the function that writes a form of user_data, or nil if there is none of that name. The default is the first stub.
func UserData(format string) func(o Origin, cluster, bootToken string) []byte {
	return map[string]func(Origin, string, string) []byte{"": Stub, "stub": Stub, "stub-v2": StubV2, "include": Include, "ignition": IgnitionStub}[format]
}

// Include returns the two-line form of user_data. cloud-init fetches the loader itself, so it gives up
// after about 10 s of outage, and trusts the system's authorities for that one request.
func Include(o Origin, cluster, bootToken string) []byte {
	return []byte("#include-once\n" + o.bootURL(cluster, bootToken) + "/loader\n")
}

// Loader returns the program that the stub runs, which is also a part-handler by itself.
func Loader(o Origin, s *spec.Spec) []byte {
	var metadata string
	if s.AWS != nil {
		metadata = s.AWS.MetadataURL
	}
	return fill(loaderTemplate, o, s.Name, cmp.Or(o.BootToken, s.BootToken),
		"${networks}", networks(s), "${aws_metadata}", metadata, "${persistent_data}", strconv.FormatBool(s.PersistentData))
}

func fill(template string, o Origin, cluster, bootToken string, more ...string) []byte {
	return []byte(strings.NewReplacer(append(more,
		"${url}", o.base(),
		"${cluster}", cluster,
		"${boot_token}", bootToken,
		"${ca}", o.certificates(),
	)...).Replace(template))
}

func networks(s *spec.Spec) string {
	words := make([]string, len(s.Networks))
	for i, network := range s.Networks {
		words[i] = network.String()
	}
	return strings.Join(words, " ")
}
