package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// SurfaceVersion names the rules of RunSurface in a plan.
const SurfaceVersion = "audit-surface/v1"

// SurfaceSpec names a Manifest, and a Submission of routes.
type SurfaceSpec struct {
	Manifest ledger.Digest `json:"manifest"`
	Routes   ledger.Digest `json:"routes"`
}

// Surface is the result.json of a listing of routes.
type Surface struct {
	Schema     string         `json:"schema"`
	Status     string         `json:"status"`
	Repository Repository     `json:"repository"`
	Routes     []CheckedRoute `json:"routes"`
	Errors     []Problem      `json:"errors"`
	Coverage   Coverage       `json:"coverage"`
}

// CheckedRoute is a route with only those guards that stand in the snapshot.
type CheckedRoute struct {
	candidate.Route `json:",inline"`
	Unauthenticated bool `json:"unauthenticated"`
}

var routeClasses = []string{"unauthenticated", "debug", "privileged"}

// Classes says which of unauthenticated, debug and privileged the route is.
func (r CheckedRoute) Classes() (classes []string) {
	for i, is := range []bool{r.Unauthenticated, r.Debug, r.Privileged} {
		if is {
			classes = append(classes, routeClasses[i])
		}
	}
	return classes
}

// RunSurface is the workflow that lists a snapshot's routes.
func RunSurface(world *replay.World) error {
	var (
		spec       SurfaceSpec
		submission Submission
	)
	if err := cmp.Or(world.Plan().RequireJudges(), world.Spec(&spec)); err != nil {
		return err
	}
	a := &audit{world: world}
	if err := cmp.Or(a.loadManifest(spec.Manifest), world.Decode(spec.Routes, &submission)); err != nil {
		return err
	}
	if err := a.admit(submission); err != nil {
		return err
	}
	routes := a.checkRoutes(submission.Routes)
	if err := a.conclude(); err != nil {
		return err
	}
	surface := &Surface{"custody/audit-surface/v1", a.Status, a.Repository, routes, a.Errors, a.Coverage}
	result, err := indented(surface)
	if err != nil {
		return err
	}
	world.Return(surface)
	return errors.Join(surface.emit(world), world.Output(ResultFile, result), world.Output(ReportFile, surface.report(&a.Result)))
}

func (a *audit) checkRoutes(routes []candidate.Route) (checked []CheckedRoute) {
	for _, route := range routes {
		if stored := a.snapshot.sources[route.File]; stored == nil || !stored.has(route.Line, route.Line) {
			a.Errors = append(a.Errors, Problem{Source: Analyser, Stage: "invalid_candidate", File: route.File, Message: "the route " + route.Path + " is on no line of the snapshot"})
			continue
		}
		route.Guards = slices.DeleteFunc(route.Guards, func(guard candidate.Step) bool {
			_, fault := a.snapshot.checkSteps(candidate.Candidate{Steps: []candidate.Step{guard}})
			return fault != ""
		})
		checked = append(checked, CheckedRoute{route, len(route.Guards) == 0})
	}
	return checked
}

func (s *Surface) in(class string) []CheckedRoute {
	return slices.DeleteFunc(slices.Clone(s.Routes), func(r CheckedRoute) bool { return !slices.Contains(r.Classes(), class) })
}

func (s *Surface) emit(world *replay.World) error {
	world.Metrics()["routes"] = record.Int(len(s.Routes))
	for _, class := range routeClasses {
		world.Metrics()[class] = record.Int(len(s.in(class)))
	}
	for _, r := range s.Routes {
		row := &replay.Row{
			Role: "surface", Case: fmt.Sprintf("%s %s at %s:%d (%s)", strings.Join(r.Methods, ","), r.Path, r.File, r.Line, r.Handler),
			Group: r.Framework, Status: "guarded", Reason: strings.Join(r.Classes(), ", "), Proposed: true, Run: replay.Run{Detail: r}}
		if r.Unauthenticated {
			row.Status = "unauthenticated"
		}
		if err := world.Emit(row); err != nil {
			return err
		}
	}
	return nil
}

func (s *Surface) report(shared *Result) []byte {
	var page markdown
	page.printf("# Attack surface: %s\n\n%d routes. A route is unauthenticated when no check was found in the code; a proxy in front of it is not seen.\n", s.Status, len(s.Routes))
	page.problems(shared)
	for _, class := range routeClasses {
		routes := s.in(class)
		page.printf("\n## Routes that are %s: %d\n", class, len(routes))
		row := page.rows("\n| Methods | Path | Handler | Place | Guards |\n|---|---|---|---|---|\n")
		for _, r := range routes {
			var guards []string
			for _, guard := range r.Guards {
				guards = append(guards, clip(guard.Quote, maxHitBytes))
			}
			row("| %s | %s | %s | %s:%d | %s |\n", strings.Join(r.Methods, " "), r.Path, r.Handler, r.File, r.Line, cmp.Or(strings.Join(guards, "; "), "none"))
		}
	}
	page.coverage(shared)
	return []byte(page.String())
}
