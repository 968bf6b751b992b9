//go:build linux

package main

import (
	"strings"
	"testing"
)

// runChain runs two stages with these flags, and requires the second to have read the first's output.
func (w workbench) runChain(flags ...string) (log string) {
	const head = "schema = 'custody/recipe/v1'\nkind = 'command'\nbatch = 1\n"
	w.write("make.toml", head+"name = 'make'\nrole = [{name = 'sh', run = ['sh', '-c', 'echo $0 > n']}]\n"+
		"case = [{name = '{n}', matrix.n = [1, 2], args = ['{n}'], outputs = ['n']}]")
	w.write("r.toml", head+"name = 'r'\ninputs.made = {from = 'make.toml', select = 'sh'}\nrole = [{name = 'cat', run = ['cat']}]\n"+
		"case = [{name = '{n}', matrix.n = [1, 2], args = ['/inputs/made/{n}/n'], expect.stdout = \"{n}\\n\"}]")
	p := w.start(append([]string{"run", "r.toml", "--trial", "t", "--json"}, flags...)...)
	w.expect(p, 0, `"passed":2,`)
	if upstream := w.verify("t").Upstream(); len(upstream) != 1 || upstream[0].Plan.Recipe != "make" {
		w.Errorf("the upstream trials are %v", upstream)
	}
	return w.read(p.log)
}

func TestChainOnProcess(t *testing.T) {
	t.Parallel()
	workbench{t, t.TempDir()}.runChain("--transport", "process")
}

func TestSlurmRunsEveryStage(t *testing.T) {
	useSlurm(t)
	if log := (workbench{t, t.TempDir()}).runChain("--on", "slurm", "--tasks", "2"); strings.Count(log, "submitted Slurm job") != 2 {
		t.Errorf("not both stages were submitted:\n%s", log)
	}
}
