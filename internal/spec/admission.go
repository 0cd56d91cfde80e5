package spec

import (
	"cmp"
	"regexp"
)

// The values of `admission`.
const (
	AdmitByToken  = "token"
	AdmitManually = "manual"
	AdmitByAWS    = "aws"
)

var (
	accountPattern     = regexp.MustCompile(`^[0-9]{12}$`)
	metadataURLPattern = regexp.MustCompile(`^http://([0-9.]{7,15}|\[[0-9a-f:]{2,39}\])(:[0-9]{1,5})?$`)
)

// AWS says whose instances `admission: aws` lets in.
type AWS struct {
	Accounts []string `json:"accounts"`
	// Certificates are AWS's RSA-2048 certificates of the regions in use, in PEM.
	Certificates string `json:"certificates"`
	// MetadataURL is where the loader finds the instance metadata service. muster itself never calls it.
	MetadataURL string `json:"metadata_url"`
}

func (s *Spec) readAWS(v value) {
	s.AWS = &AWS{}
	v.fields(map[string]func(value){
		"accounts": func(v value) {
			v.items(func(v value) {
				if s.AWS.Accounts = append(s.AWS.Accounts, v.word()); !accountPattern.MatchString(v.word()) {
					v.fail("%q is not an AWS account ID of 12 digits", Shorten(v.word()))
				}
			})
		},
		"certificates": func(v value) { s.AWS.Certificates = v.certificates() },
		"metadata_url": func(v value) {
			if s.AWS.MetadataURL = v.word(); !metadataURLPattern.MatchString(s.AWS.MetadataURL) {
				v.fail("must be http:// and an IP address, such as http://[fd00:ec2::254]")
			}
		},
	})
	s.AWS.MetadataURL = cmp.Or(s.AWS.MetadataURL, "http://169.254.169.254")
}

func (s *Spec) checkAdmission() *Error {
	switch {
	case s.Admission != AdmitByAWS && s.AWS != nil:
		return Fault("aws", "has no effect without `admission: aws`")
	case s.Admission == AdmitByAWS && (s.AWS == nil || len(s.AWS.Accounts) == 0 || s.AWS.Certificates == ""):
		return Fault("aws", "`admission: aws` needs aws.accounts, and in aws.certificates AWS's RSA-2048 certificate for each region")
	}
	return nil
}
