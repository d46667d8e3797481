package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/doctor"
	"github.com/shieldmesh/shieldmesh/internal/lookup"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
)

type doctorOptions struct {
	kubeOptions
	dialOptions
	format            outputFormat
	filter, pod, sent string
	logs, policies    []string
	isMCP             bool
}

type doctorResult struct {
	doctor.Diagnosis
	// Next has the commands that send a probe from the pod, and ask about it.
	Next []string `json:"next,omitempty"`
}

func newDoctorCommand() *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor [URL]",
		Short: "Prove that traffic to a URL is inspected, or name the reason why not",
		Long: `Doctor sends a harmless request to the URL that your agent calls: a base URL, a whole
endpoint or an MCP server's. It needs no provider's key, and spends no tokens.

With --pod it sends nothing. It checks the pod, its policies and its sidecar, and prints
the commands that send the probe from there and ask about it.

It exits with 1 if a check fails, and with 2 on an error.`,
		Example: `  shieldctl doctor http://api.openai.com/v1
  shieldctl doctor http://127.0.0.1:10000/openai/v1 --filter 127.0.0.1:9003 --policy support.yaml
  shieldctl doctor -n agents --pod support-6d5f7c9b8-x2k4q http://api.openai.com/v1`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	o.addKubeFlags(cmd)
	o.addDialFlags(cmd)
	o.format.addOutputFlag(cmd)
	f := cmd.Flags()
	f.StringVar(&o.filter, "filter", "", "--admin `address` of the filter (default in a pod: its sidecar's)")
	f.StringVar(&o.pod, "pod", "", "`name` of a pod to check through the API server")
	f.StringVar(&o.sent, "sent", "", "ask about the probe that was sent with this `nonce`, and send none")
	f.StringArrayVar(&o.logs, "log", nil, "`file` of decisions in which to look for --sent, or - for standard input; may be repeated")
	f.StringArrayVar(&o.policies, "policy", nil, "`file` or directory of the policies that the filter should have; may be repeated")
	f.BoolVar(&o.isMCP, "mcp", false, "the URL is an MCP server's, though it does not end in /mcp")
	cmd.MarkFlagsMutuallyExclusive("filter", "pod", "log")
	return cmd
}

func (o *doctorOptions) run(cmd *cobra.Command, args []string) (err error) {
	var probe *doctor.Probe
	switch {
	case len(o.logs) > 0 && o.sent == "":
		return errors.New("--log needs --sent, with the nonce that doctor printed")
	case len(args) == 1:
		if probe, err = doctor.NewProbe(args[0], o.isMCP); err != nil {
			return err
		}
	case o.pod+o.sent == "":
		return errors.New("give the URL that your agent calls, or --pod")
	}
	var result doctorResult
	if err := o.examine(cmd, &result, probe); err != nil {
		return err
	}
	if o.format.name == formatJSON {
		err = writeJSON(cmd.OutOrStdout(), result)
	} else {
		result.writeTo(cmd.OutOrStdout())
	}
	if err == nil && (result.Failed() || o.sent != "" && !result.Inspected) {
		return errFound
	}
	return err
}

func (o *doctorOptions) examine(cmd *cobra.Command, result *doctorResult, probe *doctor.Probe) error {
	header, err := o.check()
	if err != nil {
		return err
	}
	wanted, err := wantedRevisions(o.policies)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(cmd.Context(), o.timeout, fmt.Errorf("the --timeout of %s passed", o.timeout))
	defer cancel()
	if len(o.logs) > 0 {
		return o.examineLog(cmd, result, wanted)
	}
	filter := o.localFilter()
	if o.pod != "" {
		if filter, err = o.examinePod(ctx, cmd, result, probe, wanted); err != nil {
			return err
		}
	} else if filter == nil && len(wanted) > 0 {
		return errors.New("--policy needs --filter, --pod or --log to compare with")
	}
	if filter != nil {
		filter = result.CheckFilter(ctx, filter, wanted)
	}
	nonce := o.sent
	var reply *doctor.Reply
	if nonce == "" && o.pod != "" {
		return nil
	} else if nonce == "" {
		nonce, reply = probe.Nonce, probe.Send(ctx, header)
	}
	var record *decision.Probe
	if filter != nil {
		record = filter.Record(ctx, nonce, reply)
	}
	result.CheckPath(reply, record, filter != nil)
	return nil
}

// localFilter returns nil if none is known.
func (o *doctorOptions) localFilter() *doctor.Filter {
	switch {
	case o.filter != "":
		return doctor.FilterAt(o.filter, false)
	case os.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return doctor.FilterAt(doctor.SidecarAdmin, true)
	default:
		return nil
	}
}

func wantedRevisions(paths []string) (map[string]string, error) {
	set, err := manifest.Load(paths...)
	if err != nil {
		return nil, err
	}
	wanted := map[string]string{}
	for _, p := range set.Policies {
		wanted[strings.TrimPrefix(p.Object.Namespace+"/"+p.Object.Name, "/")] = p.Revision
	}
	return wanted, nil
}

func (o *doctorOptions) examineLog(cmd *cobra.Command, result *doctorResult, wanted map[string]string) error {
	records, err := lookup.Find(recordsOfLogs(cmd, o.logs), decision.ProbeID(o.sent))
	if records = slices.DeleteFunc(records, func(r *decision.Record) bool { return r.Probe == nil }); len(records) == 0 {
		result.CheckPath(nil, nil, true)
		return err
	}
	record, loaded := records[len(records)-1].Probe, map[string]string{}
	for _, s := range record.Selected {
		loaded[s.Name] = s.Revision
	}
	result.CheckPath(nil, record, true)
	result.CheckRevisions(wanted, loaded)
	return nil
}

// examinePod adds the cluster's revisions to wanted.
func (o *doctorOptions) examinePod(
	ctx context.Context, cmd *cobra.Command, result *doctorResult, probe *doctor.Probe, wanted map[string]string,
) (*doctor.Filter, error) {
	config, namespace, err := o.restConfig(cmd)
	if err != nil {
		return nil, err
	}
	pod, err := doctor.FindPod(ctx, config, namespace, strings.TrimPrefix(o.pod, "pod/"))
	if err != nil {
		return nil, err
	}
	var target *url.URL
	if probe != nil {
		target = probe.URL
	}
	filter, applied := result.CheckPod(ctx, pod, target)
	maps.Copy(applied, wanted)
	maps.Copy(wanted, applied)
	if probe != nil && o.sent == "" {
		where := strings.Join(append(o.clusterFlags(), "-n", namespace), " ")
		result.Next = []string{
			fmt.Sprintf("kubectl %s exec %s -- curl -sS -H %s -H 'content-type: application/json' -d %s %s",
				where, pod.Name, shellWord(decision.ProbeHeader+": "+probe.Nonce), shellWord(probe.Body), shellWord(probe.Place())),
			fmt.Sprintf("%s %s --pod %s --sent %s", cmd.CommandPath(), where, pod.Name, probe.Nonce),
		}
	}
	return filter, nil
}

func (r *doctorResult) writeTo(w io.Writer) {
	var rows [][]string
	for _, c := range r.Checks {
		if rows = append(rows, []string{string(c.Status), c.Name, c.Detail}); c.Fix != "" {
			rows = append(rows, []string{" ", " ", "Fix: " + c.Fix})
		}
	}
	writeTable(w, "", rows)
	fmt.Fprintln(w)
	switch {
	case r.Inspected && r.Failed():
		writeLine(w, "The probe was inspected, but a check failed.")
	case r.Inspected:
		writeLine(w, "The probe was inspected.")
	case len(r.Next) > 0:
		writeLine(w, "Only a probe proves the path. Send one from the pod, and ask about it:")
		for _, command := range r.Next {
			writeLine(w, "  %s", command)
		}
	case r.Failed():
		writeLine(w, "Nothing shows that this traffic is inspected.")
	default:
		writeLine(w, "No probe was seen, and only a probe proves the path. Give the URL that the agent calls.")
	}
}
