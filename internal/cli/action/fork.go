package main

import (
	"encoding/json"
	"os"
)

// A pullRequestEvent is the part of GitHub's event that says where a pull request comes from.
type pullRequestEvent struct {
	PullRequest *struct {
		Head, Base struct {
			// Repo is zero for a fork that has been deleted.
			Repo struct {
				ID int64 `json:"id"`
			}
		}
	} `json:"pull_request"`
}

// whyNoSecrets says why GitHub withholds the repository's secrets from this job, or returns "" if it does not.
func whyNoSecrets(getenv func(string) string) string {
	if getenv("GITHUB_ACTOR") == "dependabot[bot]" {
		return "a job that Dependabot starts gets no secrets"
	}
	data, err := os.ReadFile(getenv("GITHUB_EVENT_PATH"))
	if err != nil {
		return ""
	}
	var event pullRequestEvent
	if err := json.Unmarshal(data, &event); err != nil || event.PullRequest == nil {
		return ""
	}
	if getenv("GITHUB_EVENT_NAME") == "pull_request_target" || event.PullRequest.Head.Repo == event.PullRequest.Base.Repo {
		return ""
	}
	return "a pull request from a fork gets no secrets"
}
