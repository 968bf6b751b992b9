package github

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

const (
	// MaxCommentBytes keeps a comment within GitHub's limit, which counts characters.
	MaxCommentBytes = 65_536
	maxSARIFBytes   = 10_000_000 // once compressed
	commentsPerPage = 100
	maxCommentPages = 50
)

var repositoryName = lazy.Regexp(`^[A-Za-z0-9][\w-]*/[\w.-]*[\w-][\w.-]*$`)

// Target is a pull request, or a branch.
type Target struct {
	// Repository is OWNER/NAME.
	Repository string
	Pull       int
	Branch     string
}

// Check refuses a target that is not exactly one place.
func (t Target) Check() error {
	switch {
	case !repositoryName().MatchString(t.Repository):
		return fmt.Errorf("the repository %.200q is not OWNER/NAME; pass --repository", t.Repository)
	case t.Pull < 0 || (t.Pull == 0) == (t.Branch == ""):
		return errors.New("name one place to publish to: --pull NUMBER or --branch NAME")
	case t.Branch != "" && slices.ContainsFunc(strings.Split(t.Branch, "/"), func(part string) bool { return part == "" || part[0] == '.' }):
		return fmt.Errorf("%.200q is not a branch's name", t.Branch)
	}
	return nil
}

// Ref is the git reference of the target's head.
func (t Target) Ref() string {
	if t.Pull > 0 {
		return fmt.Sprintf("refs/pull/%d/head", t.Pull)
	}
	return "refs/heads/" + t.Branch
}

func (t Target) path(format string, args ...any) string {
	return "/repos/" + t.Repository + fmt.Sprintf(format, args...)
}

// Publication is what is said about one commit.
type Publication struct {
	Target
	Commit string
	// Comment, unless empty, goes on the pull request. It replaces the token's own last comment with the same first line.
	Comment string
	// SARIF, unless nil, goes to code scanning.
	SARIF []byte
}

// Receipt says what was published.
type Receipt struct {
	CommentURL string `json:"comment_url,omitzero"`
	SARIFID    string `json:"sarif_id,omitzero"`
}

// Requests returns the calls that would change something, as they are when there is no earlier comment.
func (p *Publication) Requests() (requests []Request, err error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	if p.Comment != "" {
		requests = append(requests, Request{http.MethodPost, p.path("/issues/%d/comments", p.Pull), map[string]string{"body": p.Comment}})
	}
	if p.SARIF == nil {
		return requests, nil
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(p.SARIF)
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxSARIFBytes {
		return nil, errors.New("the SARIF is over GitHub's limit of 10 MB when compressed; audit with --sarif-new-only or --exclude")
	}
	return append(requests, Request{http.MethodPost, p.path("/code-scanning/sarifs"), map[string]string{
		"commit_sha": p.Commit, "ref": p.Ref(), "sarif": base64.StdEncoding.EncodeToString(packed.Bytes()), "tool_name": "custody",
	}}), nil
}

// CheckHead refuses a publication about any commit but head.
func (p *Publication) CheckHead(head string) error {
	if !strings.EqualFold(head, p.Commit) {
		return fmt.Errorf("the audit is stale: it is of commit %s, and %s is at %.64q; audit that commit", p.Commit, p.Ref(), head)
	}
	return nil
}

// Publish asks where the target's head is, and writes only if it is the publication's commit.
// After an error the receipt holds what was published before it.
func (c *Client) Publish(ctx context.Context, p *Publication) (receipt Receipt, err error) {
	requests, err := p.Requests()
	if err != nil {
		return receipt, err
	}
	if p.Comment != "" {
		if id, err := c.earlierComment(ctx, p); err != nil {
			return receipt, err
		} else if id != 0 {
			requests[0].Method, requests[0].Path = http.MethodPatch, p.path("/issues/comments/%d", id)
		}
	}
	head, err := c.head(ctx, p.Target)
	if err != nil {
		return receipt, err
	}
	if err := p.CheckHead(head); err != nil {
		return receipt, err
	}
	if p.Comment != "" {
		var posted comment
		if err := c.do(ctx, requests[0], &posted); err != nil {
			return receipt, err
		}
		receipt.CommentURL = posted.URL
	}
	if p.SARIF != nil {
		var upload struct {
			ID string `json:"id"`
		}
		err = c.do(ctx, requests[len(requests)-1], &upload)
		receipt.SARIFID = upload.ID
	}
	return receipt, err
}

type commit struct {
	SHA string `json:"sha"`
}

func (c *Client) head(ctx context.Context, t Target) (string, error) {
	var answer struct {
		Head   commit `json:"head"`
		Object commit `json:"object"`
	}
	if t.Pull > 0 {
		err := c.do(ctx, Request{Method: http.MethodGet, Path: t.path("/pulls/%d", t.Pull)}, &answer)
		return answer.Head.SHA, err
	}
	branch := strings.ReplaceAll(url.PathEscape(t.Branch), "%2F", "/")
	err := c.do(ctx, Request{Method: http.MethodGet, Path: t.path("/git/ref/heads/%s", branch)}, &answer)
	return answer.Object.SHA, err
}

type user struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

type comment struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
	URL  string `json:"html_url"`
	User user   `json:"user"`
}

// earlierComment passes over other people's comments: whoever wrote one could edit the result afterwards.
func (c *Client) earlierComment(ctx context.Context, p *Publication) (id int64, err error) {
	var self user
	err = c.do(ctx, Request{Method: http.MethodGet, Path: "/user"}, &self)
	refused, _ := errors.AsType[*refusal](err)
	isApp := refused != nil && refused.status == http.StatusForbidden && !refused.limited() // as a workflow's token is: it has no user
	if err != nil && !isApp {
		return 0, err
	}
	marker, _, _ := strings.Cut(p.Comment, "\n")
	for page := 1; page <= maxCommentPages; page++ {
		var comments []comment
		path := p.path("/issues/%d/comments?per_page=%d&page=%d", p.Pull, commentsPerPage, page)
		if err := c.do(ctx, Request{Method: http.MethodGet, Path: path}, &comments); err != nil {
			return 0, err
		}
		for _, earlier := range comments {
			own := isApp && earlier.User.Type == "Bot" || !isApp && earlier.User.Login == self.Login
			if own && strings.HasPrefix(earlier.Body, marker) {
				id = earlier.ID
			}
		}
		if len(comments) < commentsPerPage {
			break
		}
	}
	return id, nil
}
