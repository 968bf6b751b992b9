package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence/findings"
	"github.com/custody/custody/transports/github"
)

type publishFlags struct {
	findings.Publishing
	apiURL, commit     string
	webhook, signature string
	dryRun             bool
}

func (a *app) publishCommand() *cobra.Command {
	var f publishFlags
	cmd := &cobra.Command{
		Use:   "publish TARGET --repository OWNER/NAME --pull NUMBER",
		Short: "Comment on a pull request, and upload the SARIF to GitHub",
		Long: `Verify an audit and publish it, unless the pull request or branch has moved on from its commit.
The token comes from GITHUB_TOKEN, and a webhook's secret from CUSTODY_WEBHOOK_SECRET.
A partial audit gets a comment and no SARIF, and exits 2.`,
		Example: `  custody audit publish pr-7 --repository acme/shop --pull 7 --dry-run
  custody audit publish main-1 --repository acme/shop --branch main
  custody audit publish pr-7 --webhook payload.json --signature "$HEADER"`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.commit != "" && len(f.commit) < 40 {
				return errors.New("--commit takes a commit's whole ID, which `git rev-parse` prints")
			}
			if err := f.readEvent(); err != nil {
				return err
			}
			trial, err := a.verifiedAudit(args[0])
			if err != nil {
				return err
			}
			f.Target.Repository = cmp.Or(f.Target.Repository, os.Getenv("GITHUB_REPOSITORY"))
			f.Target.Branch = strings.TrimPrefix(f.Target.Branch, "refs/heads/")
			f.Secrets = []string{os.Getenv("GITHUB_TOKEN"), os.Getenv("CUSTODY_WEBHOOK_SECRET")}
			publication, err := f.Prepare(trial.Result)
			if err == nil && f.commit != "" {
				err = publication.CheckHead(f.commit)
			}
			if err != nil {
				return err
			}
			if f.dryRun {
				return cmp.Or(a.printRequests(publication), statusCode(trial.Result))
			}
			return cmp.Or(a.publish(cmd, f.apiURL, publication), statusCode(trial.Result))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Target.Repository, "repository", "", "publish to `OWNER/NAME` (default $GITHUB_REPOSITORY)")
	flags.IntVar(&f.Target.Pull, "pull", 0, "comment on the pull request `NUMBER`, and upload the SARIF for it")
	flags.StringVar(&f.Target.Branch, "branch", "", "upload the SARIF for the branch `NAME`")
	flags.StringVar(&f.commit, "commit", "", "also refuse an audit of any commit but this full `SHA`")
	flags.StringVar(&f.webhook, "webhook", "", "take the place and the commit from a webhook's payload in `FILE`")
	flags.StringVar(&f.signature, "signature", "", "the `VALUE` of the payload's X-Hub-Signature-256 header")
	flags.StringVar(&f.apiURL, "api-url", "", "the API's `URL` (default $GITHUB_API_URL, or GitHub's own)")
	flags.BoolVar(&f.NoSARIF, "no-sarif", false, "only comment, for a repository without code scanning")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the requests, and contact nothing")
	for _, flag := range []string{"pull", "branch", "commit"} {
		cmd.MarkFlagsMutuallyExclusive("webhook", flag)
	}
	cmd.MarkFlagsRequiredTogether("webhook", "signature")
	return cmd
}

func (f *publishFlags) readEvent() error {
	if f.webhook == "" {
		return nil
	}
	payload, err := os.Open(f.webhook)
	if err != nil {
		return err
	}
	defer payload.Close()
	event, err := github.ReadEvent(payload, f.signature, os.Getenv("CUSTODY_WEBHOOK_SECRET"))
	if err == nil && f.Target.Repository != "" && !strings.EqualFold(f.Target.Repository, event.Repository) {
		err = errors.New("it is about " + event.Repository + ", and not the --repository")
	}
	if err != nil {
		return fmt.Errorf("the payload %s: %w", f.webhook, err)
	}
	f.Target, f.commit = event.Target, event.Commit
	return nil
}

func (a *app) printRequests(publication *github.Publication) error {
	requests, err := publication.Requests()
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"status": "dry_run", "requests": requests})
	}
	for _, request := range requests {
		a.printf("%s %s\n", request.Method, request.Path)
		if comment := request.Body["body"]; comment != "" {
			fmt.Fprintf(a.stdout, "\n%s\n", safeLines(comment))
		} else {
			a.printf("\n%d bytes of SARIF for %s at %s\n", len(publication.SARIF), publication.Ref(), publication.Commit)
		}
	}
	a.say("nothing was sent, and the server was not asked whether the commit is still the head")
	return nil
}

func (a *app) publish(cmd *cobra.Command, apiURL string, publication *github.Publication) error {
	client, err := github.NewClient(cmp.Or(apiURL, os.Getenv("GITHUB_API_URL"), "https://api.github.com"), os.Getenv("GITHUB_TOKEN"))
	if err != nil {
		return err
	}
	receipt, err := client.Publish(cmd.Context(), publication)
	switch {
	case err != nil && receipt.CommentURL != "":
		return fmt.Errorf("the comment is published, and the SARIF is not (--no-sarif leaves it out): %w", err)
	case err != nil:
		return err
	case a.json:
		return a.printJSON(map[string]any{"status": "published", "commit": publication.Commit, "published": receipt})
	}
	a.table([][]string{{"comment", cmp.Or(receipt.CommentURL, "none")}, {"sarif", cmp.Or(receipt.SARIFID, "none")}})
	return nil
}
