// An opened row: an execution beside what was expected of it, or an audit's finding.

const section = (title, ...children) => el("section.pane", el("h3", title), children);
const block = (...children) => el("pre", { tabindex: 0 }, children);
const measure = (name, value) => value != null && value !== "" && el("span", name + " ", el("b", text(value)));

// stream shows raw output. Given the other side, it marks from the first character that differs to the last.
function stream(title, value, { against, tone } = {}) {
  const { string, whole } = read(value);
  const other = against == null ? string : read(against).string;
  const [own, theirs] = [[...string], [...other]];
  let start = 0;
  let end = own.length;
  while (start < end && own[start] === theirs[start]) start++;
  for (let at = theirs.length; end > start && at > start && own[end - 1] === theirs[at - 1]; at--) end--;
  const part = (from, to) => own.slice(from, to).join("");
  const content = [
    text(part(0, start)),
    start < end && el("mark", text(part(start, end).replaceAll("\n", "↵\n"))),
    text({ cut: part(end), length: whole }),
  ];
  return el("section.pane", { "data-tone": tone }, el("h3", title), block(string ? content : el("span.unseen", "empty")));
}

// outline shows any JSON value, for what a kind adds that this page has no view of.
function outline(value) {
  if (value === null || typeof value !== "object" || "cut" in value || "base64" in value) return el("code", text(value));
  if (Array.isArray(value)) return value.map((item) => el("div", outline(item)));
  return el("dl.facts", Object.entries(value).map(([name, item]) => [el("dt", text(words(name))), el("dd", outline(item))]));
}

function streamPanes(name, row, record, expected, partners) {
  const wanted = expected[name];
  if (wanted == null && !read(record[name]).string && (name === "stderr" || read(record.stderr).string)) return null;
  const failed = row.status !== "passed";
  const differs = failed && wanted != null && read(wanted).string !== read(record[name]).string;
  if (name === "stderr" && !differs && !read(record[name]).string) return null;
  return el("div.beside",
    wanted != null && stream(`Expected ${name}`, wanted, differs ? { against: record[name], tone: "good" } : {}),
    stream(`Observed ${name}`, record[name], differs ? { against: wanted, tone: "bad" } : {}),
    name === "stdout" && partners.map((other) => stream([`${name} of `, text(other.row.role)], other.record[name])));
}

function execution(row, { record, expected, detail }, partners) {
  // An expectation of exact output leaves out an exit code of 0. Juliet's arithmetic lists the lines to be printed.
  const { exit, stdout, stderr, lines, ...more } = expected ?? {};
  const wanted = { stdout: stdout ?? lines?.map((line) => read(line).string + "\n").join(""), stderr };
  const blocker = detail?.blocked_by;
  const ran = record.started != null;
  return [
    el("p.line.measures",
      measure("reason", words(row.reason)),
      measure("exit", record.exit_code),
      measure("expected exit", expected && (exit ?? 0)),
      measure("expected", kind === "juliet" && !expected ? "no sanitizer report" : null),
      measure("signal", record.signal),
      measure("elapsed", duration(row.elapsed)),
      measure("CPU", duration(record.cpu_ns)),
      measure("peak memory", record.peak_bytes && `${(record.peak_bytes / 2 ** 20).toFixed(1)} MiB`),
      measure("started", record.started),
      partners.map((other) => el("span", text(other.row.role), " ", badge(other.row.status)))),
    record.note && el("p.notice", { "data-tone": "plain" }, text(record.note)),
    blocker && stream(text(`It never started: ${blocker.kind} ${blocker.name} failed`), read(blocker.stderr).string ? blocker.stderr : blocker.stdout, { tone: "warn" }),
    ran && ["stdout", "stderr"].map((name) => streamPanes(name, row, record, wanted, partners)),
    Object.keys(more).length > 0 && section("Also expected", outline(more)),
    record.files?.map((file) => stream(["File ", text(file.path), file.problem && [": ", text(file.problem)]], file.data)),
    record.model?.calls.length > 0 && section("Model calls", record.model.calls.map(programCall)),
    detail && !blocker && section("Detail", outline(detail)),
  ];
}

const call = (summary, ...panes) => el("details.call", el("summary", summary), el("div.stacked", panes));

function programCall(made) {
  return call(text(`${made.method} ${made.path}: ${made.problem ?? made.status}`), stream("Request", made.request), stream("Reply", made.body));
}

function auditCall(made, i) {
  const facts = [
    made.model,
    made.input_tokens != null && `${number(made.input_tokens)} tokens in, ${number(made.output_tokens ?? 0)} out`,
    duration(made.elapsed_ns),
    made.reused_from && `reused from ${made.reused_from}`,
    made.failure && `failed: ${read(made.failure).string}`,
  ];
  return call([`Call ${i + 1} `, el("span.soft", text(facts.filter(Boolean).join(" · ")))],
    made.messages.map((message) => stream(text(message.role), message.content)), stream("Answer", made.answer, { tone: "info" }),
    made.tool && stream("Whole result of the tool", made.tool.raw));
}

const quoteTones = { flagged: "bad", vulnerable: "bad", trace: "warn", input_origin: "warn", guard: "good" };

function listing(finding) {
  const quotes = finding.evidence.filter((quote) => quote.file === finding.file);
  const lines = read(finding.code.text).string.split(/\r?\n/).map((line, i) => {
    const at = finding.code.first_line + i;
    const covers = (span) => span.line <= at && at <= span.end_line;
    const tone = covers(finding) ? "bad" : quoteTones[quotes.find(covers)?.kind];
    return el("span", { "data-line": at, "data-tone": tone }, el("span", text(line)));
  });
  return el("pre.code", { tabindex: 0 }, lines);
}

function quotation(quote, { named = true } = {}) {
  return el("div.pane", { "data-tone": quoteTones[quote.kind] ?? "plain" },
    el("p", named && el("b", text(words(quote.kind)), " "), el("code.soft", text(`${quote.file}:${quote.line}`)), " ", text(quote.note)),
    block(text(quote.quote)));
}

function vote(title, sample) {
  return el("div.vote.pane",
    el("p.line", el("b", title), badge(sample.status)),
    el("p.soft", text(sample.reason)),
    sample.reasoning && el("p", el("span.soft", "The model's words, unchecked: "), text(sample.reasoning)),
    sample.evidence?.map((quote) => quotation(quote)));
}

function findingView(finding, record) {
  const trace = finding.evidence.filter((quote) => quote.kind === "trace");
  const quotes = finding.evidence.filter((quote) => quote.kind !== "trace" && !(quote.kind === "flagged" && finding.code));
  const votes = (finding.samples ?? []).map((sample, i) => vote(`Sample ${i + 1}`, sample));
  if (finding.review) votes.push(vote("Reviewer", finding.review));
  return [
    el("p.lead", text(finding.message)),
    el("p.line.measures",
      measure("CWE", finding.cwe || null), measure("proposed by", finding.proposer), measure("decided by", finding.decided_by),
      measure("because", finding.reason), measure("ID", finding.id)),
    record.proposed && el("p.soft", "This verdict rests on a scanner's word, which is on record and which verification does not derive again."),
    el("div.beside",
      finding.code && section("Code", listing(finding)),
      trace.length + quotes.length > 0 && el("div.stacked",
        trace.length > 0 && section("Trace", el("ol.steps", trace.map((step) => el("li", quotation(step, { named: false }))))),
        quotes.length > 0 && section("Checked quotes", quotes.map((quote) => quotation(quote))))),
    votes.length > 0 && section("Votes", el("div.beside", votes)),
    finding.transcript.length > 0 && section("Transcript", finding.transcript.map(auditCall)),
  ];
}

function detailView(row, stored, partners) {
  return el("div.stacked", row.severity ? findingView(stored.detail, stored.record) : execution(row, stored, partners));
}

