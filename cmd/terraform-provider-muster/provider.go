package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/internal/version"
)

// musterProvider is one provider block for one plan or one apply: Terraform starts a process for each.
type musterProvider struct {
	service *service
	plan    *plan
	turns   *turns
}

func newProvider() provider.Provider {
	s := &service{}
	return &musterProvider{s, &plan{clusters: map[string]plannedCluster{}}, &turns{service: s, deleted: map[string]bool{}, letGo: map[guard]bool{}}}
}

var errNoURL = errors.New("the provider's url or MUSTER_URL must be the service's URL, such as https://muster.internal:7480")

type providerModel struct {
	URL     types.String `tfsdk:"url"`
	Token   types.String `tfsdk:"token"`
	CA      types.String `tfsdk:"ca"`
	Timeout types.String `tfsdk:"timeout"`
}

func (*musterProvider) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName, response.Version = "muster", version.String()
}

func (*musterProvider) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	response.Schema = schema.Schema{
		Description: "Where the service is. The functions need none of this.",
		Attributes: map[string]schema.Attribute{
			"url":   schema.StringAttribute{Optional: true, Description: "The service's URL as Terraform reaches it. By default `MUSTER_URL`."},
			"token": schema.StringAttribute{Optional: true, Sensitive: true, Description: "An API token. To plan or apply a cluster takes the role `admin`. By default `MUSTER_TOKEN`."},
			"ca":    schema.StringAttribute{Optional: true, Description: "In PEM, the only authorities to trust for the service. By default the file `MUSTER_CA_FILE`, or else the system's."},
			"timeout": schema.StringAttribute{
				Optional:    true,
				Description: "How long to wait with no progress: for a member to be replaced, for a cluster to form, or for a new service to answer. By default `MUSTER_TIMEOUT`, or else `15m`.",
			},
		},
	}
}

func (p *musterProvider) Configure(ctx context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	if !request.Config.Raw.IsFullyKnown() {
		return // the service is made in this same apply, which configures the provider again
	}
	var config providerModel
	if response.Diagnostics.Append(request.Config.Get(ctx, &config)...); !response.Diagnostics.HasError() {
		failed(&response.Diagnostics, "The muster provider is misconfigured", p.service.configure(config))
	}
}

func (s *service) configure(config providerModel) (err error) {
	address := api.ParseURL(cmp.Or(config.URL.ValueString(), os.Getenv("MUSTER_URL")))
	if address == nil {
		// OpenTofu configures a provider of which only the functions are used, so this is no error until a call is made.
		s.Client, err = api.NewClient("", api.WithRequestEditorFn(func(context.Context, *http.Request) error { return errNoURL }))
		return err
	}
	s.timeout, err = time.ParseDuration(cmp.Or(config.Timeout.ValueString(), os.Getenv("MUSTER_TIMEOUT"), "15m"))
	if err != nil || s.timeout <= 0 {
		return errors.New("timeout or MUSTER_TIMEOUT must be a duration with a unit, such as 15m")
	}
	ca := config.CA.ValueString()
	if file := os.Getenv("MUSTER_CA_FILE"); ca == "" && file != "" {
		if ca, err = saved.File(file); err != nil {
			return fmt.Errorf("MUSTER_CA_FILE: %w", err)
		}
	}
	if ca != "" {
		if _, ca, err = pki.Certificates(ca); err != nil {
			return fmt.Errorf("ca or MUSTER_CA_FILE: %w", err)
		}
	}
	token := cmp.Or(config.Token.ValueString(), os.Getenv("MUSTER_TOKEN"))
	s.Client, err = api.Connect(address, strings.TrimSpace(string(saved.Text([]byte(token)))), ca)
	return err
}

func (p *musterProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return clusterResource{p.service, p.plan, p.turns} },
		func() resource.Resource { return memberResource{p.service, p.plan, p.turns} },
		func() resource.Resource { return tokenResource{p.service} },
	}
}

func (p *musterProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return clusterData{p.service} }}
}

func (p *musterProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return credentials{p.service, p.plan} }}
}

func (*musterProvider) Functions(context.Context) []func() function.Function {
	return []func() function.Function{
		func() function.Function { return userDataFunction{} },
		func() function.Function { return caFunction{} },
	}
}

// failed reports err, if there is one.
func failed(diagnostics *diag.Diagnostics, summary string, err error) bool {
	if err != nil {
		diagnostics.AddError(summary, err.Error())
	}
	return err != nil
}
