// Package crate describes a bundle's files as a Process Run Crate, the RO-Crate
// profile for the run of a tool. It only restates the evidence, reads no clock,
// and nothing reads its output back.
package crate

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/lazy"
)

// MetadataFile is the name that RO-Crate gives its metadata.
const MetadataFile = "ro-crate-metadata.json"

const (
	specification = "https://w3id.org/ro/crate/1.1"
	profile       = "https://w3id.org/ro/wfrun/process/0.5"
	runTerms      = "https://w3id.org/ro/terms/workflow-run#"
	project       = "https://github.com/custody/custody"
)

type entity map[string]any

// graph is the flat list of entities that RO-Crate asks for.
type graph []entity

// add returns a reference to the entity.
func (g *graph) add(id, kind string, e entity) entity {
	e["@id"], e["@type"] = id, kind
	*g = append(*g, e)
	return ref(id)
}

func ref(id string) entity { return entity{"@id": id} }

// link adds a reference to a property. RO-Crate prefers a lone one without a list.
func (e entity) link(property string, to entity) {
	switch earlier := e[property].(type) {
	case entity:
		e[property] = []entity{earlier, to}
	case []entity:
		e[property] = append(earlier, to)
	default:
		e[property] = to
	}
}

// Describe returns the metadata for a sealed trial and the members of its bundle.
func Describe(r *replay.Result, members []ledger.Member, license string, authors []string) ([]byte, error) {
	header := r.Trial.Header
	title := fmt.Sprintf("Trial %s of %s", header.Trial, header.Recipe)
	begun, _ := time.Parse(time.RFC3339, header.Begun)
	ended := endOf(r.Trial, begun)
	root := entity{"name": title, "description": describe(r), "datePublished": ended, "identifier": r.Trial.ReceiptDigest}
	action := entity{"name": title, "description": "custody recorded the plan, ran it, and sealed every raw observation.", "startTime": stamp(begun), "endTime": ended}

	var g graph
	g.add(MetadataFile, "CreativeWork", entity{"conformsTo": ref(specification), "about": ref("./")})
	g.add("./", "Dataset", root)
	root["conformsTo"] = g.add(profile, "CreativeWork", entity{"name": "Process Run Crate", "version": path.Base(profile)})
	root["mentions"] = g.add("#trial", "CreateAction", action)
	var err error
	if root["license"], err = g.addLicense(license); err != nil {
		return nil, err
	}
	for i, name := range authors {
		person := g.add("#author-"+strconv.Itoa(i+1), "Person", entity{"name": name})
		root.link("author", person)
		action.link("agent", person)
	}
	g.addFiles(root, members)
	g.addRun(action, r)

	// The three terms beyond RO-Crate's own are spelled out, so that a reader needs no second context.
	terms := entity{"sha256": runTerms + "sha256", "containerImage": runTerms + "containerImage", "ContainerImage": runTerms + "ContainerImage"}
	data, err := json.Marshal(entity{"@context": []any{specification + "/context", terms}, "@graph": g}, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

func describe(r *replay.Result) string {
	text := fmt.Sprintf("Evidence recorded by custody: %d verdicts, %s. `custody verify` on this folder recomputes each from the raw records.",
		r.Summary.Verdicts.Count, r.Trial.Status())
	if len(r.Summary.Labels) > 0 {
		text += " Labels: " + strings.Join(r.Summary.Labels, ", ") + "."
	}
	return text
}

// endOf is when the last unit ended. It stands for the date of publication, which a reproducible file cannot hold.
func endOf(trial *ledger.Trial, end time.Time) string {
	for _, unit := range trial.Units() {
		at, _ := time.Parse(time.RFC3339, unit.Owner.Started)
		if unit.Packet != nil && unit.Owner.Origin == nil {
			at = at.Add(time.Duration(unit.Packet.ElapsedNS))
		}
		if at.After(end) {
			end = at
		}
	}
	return stamp(end)
}

// stamp writes milliseconds and a numeric zone, the one form that all of the profile's checks accept.
func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000-07:00") }

var spdxIdentifier = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9.+-]*$`)

func (g *graph) addLicense(license string) (entity, error) {
	id := license
	switch address, err := url.Parse(license); {
	case license == "":
		id, license = "#no-license", "No licence is stated"
	case spdxIdentifier().MatchString(license):
		id = "https://spdx.org/licenses/" + license
	case err != nil || address.Host == "" || strings.Contains(license, " "):
		return nil, fmt.Errorf("--license %q is neither an SPDX identifier, such as CC-BY-4.0, nor a URL", license)
	}
	return g.add(id, "CreativeWork", entity{"name": license, "description": "The terms of this crate. Each input keeps its own."}), nil
}

// What the parts of a bundle are. Folders stand for the files in them, which may be very many.
var parts = map[string]struct{ about, format string }{
	"bundle.json":        {"The index of the bundle", "application/json"},
	"journal":            {"Every trial begun and closed in the author's ledger", "application/jsonl"},
	"trial/plan.json":    {"All that was decided before anything ran", "application/json"},
	"trial/receipt.json": {"Every file of the trial by digest, with the metrics", "application/json"},
	"trial/":             {about: "The sealed trial: plan, owner records, raw observations and receipt"},
	"signatures/":        {about: "Sigstore attestations over the receipt"},
	"inputs/":            {about: "The inputs' files, each named by its digest"},
	"upstream/":          {about: "The trials whose outputs it took as inputs, each a bundle named by its receipt"},
	"images/":            {about: "The runtime images, as OCI layouts"},
}

func (g *graph) addFiles(root entity, members []ledger.Member) {
	listed := map[string]bool{}
	for _, member := range members {
		if top, _, nested := strings.Cut(member.Path, "/"); nested && !listed[top] {
			listed[top] = true
			root.link("hasPart", g.add(top+"/", "Dataset", entity{"name": top, "description": parts[top+"/"].about}))
		}
		if part, known := parts[member.Path]; known {
			root.link("hasPart", g.add(member.Path, "File", entity{
				"name": path.Base(member.Path), "description": part.about, "encodingFormat": part.format,
				"contentSize": strconv.FormatInt(member.Size, 10), "sha256": member.Digest.Encoded(),
			}))
		}
	}
}

func (g *graph) addRun(action entity, r *replay.Result) {
	var versions []string
	for _, unit := range r.Trial.Units() {
		versions = append(versions, unit.Owner.Custody)
	}
	tool := entity{"name": "custody", "url": project}
	if versions != nil {
		tool["softwareVersion"] = strings.Join(slices.Compact(slices.Sorted(slices.Values(versions))), ", ")
	}
	action["instrument"] = g.add(project, "SoftwareApplication", tool)
	action["actionStatus"] = "http://schema.org/CompletedActionStatus"
	if r.Trial.Status() != ledger.StatusComplete {
		action["actionStatus"], action["error"] = "http://schema.org/FailedActionStatus", "The trial is incomplete; its receipt lists what was not observed."
	}
	g.addPlan(action, r.Plan)
	action.link("result", ref("trial/"))
	action.link("result", ref("trial/receipt.json"))
	for _, name := range slices.Sorted(maps.Keys(r.Summary.Metrics)) {
		action.link("result", g.add("#metric-"+url.PathEscape(name), "PropertyValue", entity{"name": name, "value": string(r.Summary.Metrics[name])}))
	}
}

func (g *graph) addPlan(action entity, plan *record.Plan) {
	action.link("object", ref("trial/plan.json"))
	for _, name := range slices.Sorted(maps.Keys(plan.Inputs)) {
		input := plan.Inputs[name]
		about := entity{"name": name, "identifier": input.Manifest, "description": fmt.Sprintf("An input of %d files, identified by the digest of its manifest", input.Files)}
		for property, value := range map[string]string{"license": input.License, "isBasedOn": input.Source} {
			if value != "" {
				about[property] = value
			}
		}
		action.link("object", g.add("#input-"+name, "CreativeWork", about))
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Runtimes)) {
		runtime := plan.Runtimes[name]
		if runtime.Image == record.Host {
			continue
		}
		about := entity{"name": name, "additionalType": ref(runTerms + "DockerImage"), "sha256": strings.TrimPrefix(runtime.Image, "sha256:")}
		if repository, _, pulled := strings.Cut(runtime.Reference, "@"); pulled {
			about["name"] = repository
		}
		action.link("containerImage", g.add("#image-"+url.PathEscape(name), "ContainerImage", about))
	}
}
