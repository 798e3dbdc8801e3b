package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/workspace"
)

// GoogleCredentials is the variable that names a file of Google Cloud credentials.
const GoogleCredentials = "GOOGLE_APPLICATION_CREDENTIALS"

// UseGoogleCloud gives a route the user's application default credentials. env holds the user's variables.
func (r *Route) UseGoogleCloud(env workspace.Env) {
	r.Credential = "your Google Cloud account"
	r.Env = r.Env.With(env.Pick(GoogleCredentials, "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "GOOGLE_CLOUD_QUOTA_PROJECT"))
	dir := cmp.Or(env["CLOUDSDK_CONFIG"], filepath.Join(env["HOME"], ".config", "gcloud"))
	if file := filepath.Join(dir, "application_default_credentials.json"); env[GoogleCredentials] == "" && exists(file) {
		r.Env[GoogleCredentials] = file
	}
}

// googleSecrets returns the secrets in a file of Google Cloud credentials.
func googleSecrets(path string) []string {
	var file struct {
		ClientSecret string `json:"client_secret"`
		RefreshToken string `json:"refresh_token"`
		PrivateKey   string `json:"private_key"`
	}
	data, err := ReadSettings(path)
	if err != nil || json.Unmarshal(data, &file) != nil {
		return nil // the CLI says what is wrong with the file
	}
	return []string{file.ClientSecret, file.RefreshToken, file.PrivateKey}
}

// UseAWS gives a route the credentials of the user's AWS profile, and of no other profile. userEnv holds only the user's
// variables, and env holds the project's too. export is the user's command that prints credentials, or "".
func (r *Route) UseAWS(userEnv, env workspace.Env, export string) error {
	// Commands that run outside the sandbox take only the profile and the region from the project.
	userEnv = userEnv.With(env.Pick("AWS_PROFILE", "AWS_REGION"))
	r.Credential = "your AWS account"
	r.Env = r.Env.With(env.Pick("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CA_BUNDLE", "AWS_EC2_METADATA_DISABLED"))
	folder := filepath.Join(userEnv["HOME"], ".aws")
	files := []string{
		cmp.Or(userEnv["AWS_CONFIG_FILE"], filepath.Join(folder, "config")),
		cmp.Or(userEnv["AWS_SHARED_CREDENTIALS_FILE"], filepath.Join(folder, "credentials")),
	}
	switch {
	case env["AWS_BEARER_TOKEN_BEDROCK"] != "":
		r.Env["AWS_BEARER_TOKEN_BEDROCK"] = env["AWS_BEARER_TOKEN_BEDROCK"]
		r.Secrets = append(r.Secrets, env["AWS_BEARER_TOKEN_BEDROCK"])
		r.Credential = KeyIn(env, "AWS_BEARER_TOKEN_BEDROCK")
	case export != "":
		r.Helper = &Helper{Name: "awsCredentialExport", Args: []string{"/bin/sh", "-c", export}, Env: userEnv, Read: readAWSCredentials}
	case env["AWS_ACCESS_KEY_ID"] != "" && env["AWS_PROFILE"] == "":
		r.Env = r.Env.With(env.Pick("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"))
	case slices.ContainsFunc(files, exists):
		program, err := exec.LookPath("aws")
		if err != nil {
			return errors.New("the agent may not read your AWS profiles, and aws is not in PATH to export one; " +
				"install the AWS CLI, or set AWS_BEARER_TOKEN_BEDROCK")
		}
		args := []string{program, "configure", "export-credentials", "--format", "process"}
		r.Helper = &Helper{Name: "aws configure export-credentials", Args: args, Env: userEnv, Read: readAWSCredentials}
	default: // with no key and no profile, the CLI uses the IAM role of the machine or the container
		r.Env = r.Env.With(env.Pick("AWS_ROLE_*", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_*"))
	}
	return nil
}

// readAWSCredentials reads the output of a credential_process, or of aws sts.
func readAWSCredentials(output string) (workspace.Env, error) {
	type credentials struct{ AccessKeyID, SecretAccessKey, SessionToken string }
	var printed struct {
		credentials
		Credentials credentials
	}
	err := json.Unmarshal([]byte(output), &printed)
	c := cmp.Or(printed.Credentials, printed.credentials)
	if err != nil || c.AccessKeyID == "" {
		return nil, errors.New("it printed no AWS credentials")
	}
	return workspace.Env{
		"AWS_ACCESS_KEY_ID":     c.AccessKeyID,
		"AWS_SECRET_ACCESS_KEY": c.SecretAccessKey,
		"AWS_SESSION_TOKEN":     c.SessionToken,
	}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil && filepath.IsAbs(path)
}
