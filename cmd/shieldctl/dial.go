package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"
)

// dialOptions say how a live server is reached.
type dialOptions struct {
	headers []string
	timeout time.Duration
}

func (o *dialOptions) addDialFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVarP(&o.headers, "header", "H", nil, "`'Name: value'` to send with each request; may be repeated")
	f.DurationVar(&o.timeout, "timeout", 30*time.Second, "longest `time` to spend on a server")
}

// check returns the header to send. Its errors quote no value, which may be a credential.
func (o *dialOptions) check() (http.Header, error) {
	if o.timeout <= 0 {
		return nil, errors.New("--timeout must be more than 0")
	}
	header := http.Header{}
	for i, line := range o.headers {
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("header %d is not one line of the form 'Name: value'", i+1)
		}
		header.Add(name, value)
	}
	return header, nil
}
