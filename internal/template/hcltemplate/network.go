package hcltemplate

import (
	"math/big"
	"net"
	"regexp"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
)

// Terraform reads 010.0.0.0/08 as decimal, where Go refuses it.
var leadingZeros = regexp.MustCompile(`(^|[./:])0+([0-9a-fA-F])`)

func (r *run) network(v cty.Value) (*net.IPNet, error) {
	r.charge(40 + steps(len(v.AsString())))
	_, network, err := net.ParseCIDR(leadingZeros.ReplaceAllString(v.AsString(), "$1$2"))
	return network, err
}

func wholeNumber(v cty.Value) (*big.Int, bool) {
	n, _ := v.AsBigFloat().Int(nil)
	return n, v.AsBigFloat().IsInt()
}

func cidrHost(r *run, args []cty.Value) (cty.Value, error) {
	network, err := r.network(args[0])
	number, whole := wholeNumber(args[1])
	if err != nil || !whole {
		return cty.NilVal, errUnusable
	}
	host, err := cidr.HostBig(network, number)
	return cty.StringVal(host.String()), err
}

func cidrNetmask(r *run, args []cty.Value) (cty.Value, error) {
	network, err := r.network(args[0])
	if err != nil || network.IP.To4() == nil {
		return cty.NilVal, errUnusable
	}
	return cty.StringVal(net.IP(network.Mask).String()), nil
}

func cidrSubnet(r *run, args []cty.Value) (cty.Value, error) {
	network, err := r.network(args[0])
	number, whole := wholeNumber(args[2])
	var newBits uint8
	if err != nil || !whole || gocty.FromCtyValue(args[1], &newBits) != nil {
		return cty.NilVal, errUnusable
	}
	subnet, err := cidr.SubnetBig(network, int(newBits), number)
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(subnet.String()), nil
}

// cidrSubnets lays subnets end to end, each at the next multiple of its own size.
func cidrSubnets(r *run, args []cty.Value) (cty.Value, error) {
	network, err := r.network(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	prefix, width := network.Mask.Size()
	var subnets []cty.Value
	used := new(big.Int)
	for _, arg := range args[1:] {
		r.charge(30)
		var newBits int
		if gocty.FromCtyValue(arg, &newBits) != nil || newBits < 1 || newBits > 32 || prefix+newBits > width {
			return cty.NilVal, errUnusable
		}
		size := new(big.Int).Lsh(big.NewInt(1), uint(width-prefix-newBits))
		number := new(big.Int).Add(used, size)
		number.Sub(number, big.NewInt(1)).Div(number, size)
		used.Mul(number, size).Add(used, size)
		subnet, err := cidr.SubnetBig(network, newBits, number)
		if err != nil {
			return cty.NilVal, err
		}
		subnets = append(subnets, cty.StringVal(subnet.String()))
	}
	return listOf(cty.String, subnets), nil
}
