package hcltemplate

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"
)

// These charge for the library functions whose work or result can far exceed their arguments.

func perByte(price steps) cost {
	return func(r *run, args []cty.Value) { r.charge(20 + price*steps(len(args[0].AsString()))) }
}

func parseIntCost(r *run, args []cty.Value) {
	if args[0].Type() == cty.String && len(args[0].AsString()) > maxExponent {
		r.stop(numberLimit)
	}
}

func indentCost(r *run, args []cty.Value) {
	spaces, _ := args[0].AsBigFloat().Float64()
	r.charge(steps(max(spaces, 0)) * textSteps(1+strings.Count(args[1].AsString(), "\n")))
}

func joinCost(r *run, args []cty.Value) {
	for _, list := range args[1:] {
		r.charge(count(list) * textSteps(len(args[0].AsString())))
	}
}

func splitCost(r *run, args []cty.Value) {
	r.charge(4 * steps(strings.Count(args[1].AsString(), args[0].AsString())))
}

func trimCost(r *run, args []cty.Value) {
	r.charge(textSteps(len(args[0].AsString())) * textSteps(len(args[1].AsString())) / 4)
}

func containsCost(r *run, args []cty.Value) {
	r.charge(count(args[0]) * r.weigh(args[1]))
}

// rangeCost charges for the longest range where one that fails would otherwise be free.
func rangeCost(r *run, args []cty.Value) {
	bounds := []float64{0, 0, 1}
	for i, arg := range args[:min(len(args), 3)] {
		bounds[i], _ = arg.AsBigFloat().Float64()
	}
	length := (bounds[1] - bounds[0]) / bounds[2]
	if length = max(length, -length); !(length < 1024) {
		length = 1024
	}
	for _, arg := range args {
		r.charge(2 * steps(length) * r.weigh(arg))
	}
}

// concatCost charges for unifying, which only happens where every argument is a list and their types differ.
func concatCost(r *run, args []cty.Value) {
	differ := false
	for _, arg := range args {
		if !arg.Type().IsListType() {
			return
		}
		differ = differ || !arg.Type().Equals(args[0].Type())
	}
	if r.charge(pairSteps(steps(len(args)))); differ {
		r.chargeUnifying(args...)
	}
}

func setCost(r *run, args []cty.Value) {
	var elements []cty.Value
	for _, arg := range args {
		// The result so far is rebuilt for each argument.
		r.charge(r.weigh(arg) * steps(len(args)))
		elements = append(elements, arg.AsValueSlice()...)
		if !arg.Type().Equals(args[0].Type()) {
			r.chargeUnifying(args[0], arg)
		}
	}
	r.distinct(elements)
}

func productCost(r *run, args []cty.Value) {
	rows, row, sets := steps(1), steps(4), false
	for _, arg := range args {
		r.chargeUnifying(arg)
		rows = min(rows*count(arg), MaxSteps)
		row += r.weigh(arg) / max(count(arg), 1)
		sets = sets || arg.Type().IsSetType()
	}
	if sets {
		row *= sortFactor(anything, rows)
	}
	r.charge(rows * row)
}

func encodeCost(factor steps) cost {
	return func(r *run, args []cty.Value) {
		r.charge(factor * (10 + r.weigh(args[0])))
		r.chargePrinting(args[0])
	}
}

var formatVerb = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(.?)`)

// formatCost charges for each verb's width and precision, and for each use of a value.
func formatCost(lists bool) cost {
	return func(r *run, args []cty.Value) {
		format, values := args[0].AsString(), args[1:]
		rows := steps(1)
		for _, v := range values {
			if lists && isSequence(v.Type()) {
				rows = max(rows, count(v))
			}
		}
		r.charge(rows * (textSteps(len(format)) + steps(len(values)+10*strings.Count(format, "%"))))
		next := 0
		for _, verb := range formatVerb.FindAllStringSubmatch(format, -1) {
			if verb[4] == "%" {
				continue
			}
			width, _ := strconv.ParseFloat(verb[1], 64)
			precision, _ := strconv.ParseFloat(verb[2], 64)
			r.charge(rows * steps(width/4+precision))
			if position, err := strconv.Atoi(verb[3]); err == nil {
				next = position - 1
			}
			if next < 0 || next >= len(values) {
				return
			}
			if v := values[next]; lists && present(v) && isSequence(v.Type()) {
				for _, element := range v.Elements() {
					r.chargeVerb(verb[4], element)
				}
			} else {
				before := r.spent
				r.chargeVerb(verb[4], v)
				r.charge((rows - 1) * (r.spent - before))
			}
			next++
		}
	}
}

func (r *run) chargeVerb(verb string, v cty.Value) {
	r.charge(3 * r.weigh(v))
	if !strings.ContainsAny(verb, "bdoxX") {
		r.chargePrinting(v)
	}
	if !strings.ContainsAny(verb, "vsqt") {
		if number, err := r.coerce(v, cty.Number); err == nil {
			r.weigh(number)
		}
	}
}

func csvCost(r *run, args []cty.Value) {
	text := args[0].AsString()
	header, _, _ := strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
	if strings.Contains(header, `"`) {
		header = text[:min(len(text), max(len(header), 1024))] // a quoted name can span lines
	}
	rows := steps(strings.Count(text, "\n"))
	r.charge(20*(rows+steps(strings.Count(text, ","))) + rows*textSteps(len(header)))
}

// chargeDocument charges for parsing JSON or YAML: for each byte, each mark that can start a value,
// and each run of digits, which takes quadratic time to read as a number.
func (r *run) chargeDocument(text string, perValue steps) {
	total := 100 + steps(len(text))
	digits := 0
	for i := range len(text) {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			digits++
			total += steps(digits) / 1000
		case strings.IndexByte(",:[{-?\n", c) >= 0:
			total += perValue
			fallthrough
		default:
			digits = 0
		}
	}
	r.charge(total)
}

// jsonCost charges by depth, since go-cty reads the text of each list and map again.
func jsonCost(r *run, args []cty.Value) {
	text := args[0].AsString()
	r.chargeDocument(text, 30)
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		r.charge(steps(max(depth, 0)) / 4)
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			if depth++; depth > maxDepth {
				r.stop(depthLimit)
			}
		case c == ']' || c == '}':
			depth--
		}
	}
}

// yamlCost charges for the document as its aliases expand it.
func yamlCost(r *run, args []cty.Value) {
	text := args[0].AsString()
	r.chargeDocument(text, 40)
	if err := r.budget.ReadYAML(text); err != nil {
		r.stop(err.Error())
	}
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		panic(errUnusable) // fails the call: what cannot be measured must not reach the decoder
	}
	var walk func(node *yaml.Node, depth int)
	walk = func(node *yaml.Node, depth int) {
		if depth > maxDepth {
			r.stop(depthLimit)
		}
		r.charge(steps(10+2*depth) + textSteps(len(node.Value)))
		if node.Alias != nil {
			walk(node.Alias, depth)
		}
		for _, child := range node.Content {
			walk(child, depth+1)
		}
	}
	walk(&document, 0)
}
