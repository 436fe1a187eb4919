package slurmconf

import (
	"slices"
	"strings"
)

// Where the images look for the files that let users in.
const (
	SshdFile = "sshd_config"
	SssdFile = "sssd.conf"
	SshDir   = "/etc/ssh"
	SssdDir  = "/etc/sssd"
)

// LoginSshdConfig is a login pod's sshd_config.
func LoginSshdConfig(extra string) string { return sshdConfig("X11Forwarding yes", extra) }

// WorkerSshdConfig is a worker's sshd_config.
func WorkerSshdConfig(extra string) string {
	return sshdConfig("AuthenticationMethods publickey password", extra)
}

// sshdConfig leaves out each of our settings that extra has too, because sshd keeps a key's
// first value. Putting extra first would not do: our lines would fall into its last Match block.
func sshdConfig(own, extra string) string {
	extra = Normalize(extra)
	lines := []string{"UsePAM yes", own, "Subsystem sftp internal-sftp"}
	for line := range strings.Lines(extra) {
		key := sshdKey(line)
		if key == "match" {
			break
		}
		lines = slices.DeleteFunc(lines, func(ours string) bool { return sshdKey(ours) == key })
	}
	return "Include " + SshDir + "/sshd_config.d/*.conf\n" + strings.Join(append(lines, strings.TrimRight(extra, "\n")), "\n") + "\n"
}

func sshdKey(line string) string {
	words := strings.Fields(strings.ToLower(strings.Replace(line, "=", " ", 1)))
	switch {
	case len(words) == 0:
		return ""
	case words[0] == "subsystem" && len(words) > 1:
		return words[0] + " " + words[1]
	}
	return words[0]
}
