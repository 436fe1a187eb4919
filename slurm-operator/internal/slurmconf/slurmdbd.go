package slurmconf

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Accounting is what slurmdbd.conf is made from. Slurm has a default for each part of the database that is empty.
type Accounting struct {
	Hostname string
	JWKS     bool

	Server                   Address
	Database, User, Password string

	Extra string
}

// SlurmdbdConf fails on a password that Slurm's syntax cannot hold. The error never quotes it.
func (a Accounting) SlurmdbdConf() (string, error) {
	password, err := literal(a.Password)
	if err != nil {
		return "", err
	}
	port := ""
	if a.Server.Port != 0 {
		port = strconv.Itoa(a.Server.Port)
	}
	settings := slices.Concat(
		[]setting{{"DbdHost", a.Hostname}, {"DbdPort", strconv.Itoa(SlurmdbdPort)}, {"SlurmUser", "slurm"}},
		auth(a.JWKS),
		[]setting{
			{"StorageType", "accounting_storage/mysql"}, {"StorageHost", a.Server.Host}, {"StoragePort", port},
			{"StorageUser", a.User}, {"StorageLoc", a.Database}, {"StoragePass", password},
			{"LogFile", "/dev/null"}, {"LogTimeFormat", logTimeFormat},
		})
	return render(slices.DeleteFunc(settings, func(s setting) bool { return s.value == "" }), nil, a.Extra), nil
}

// literal writes a value so that Slurm reads it back unchanged, but for the line end that
// `echo` or an editor leaves. Slurm has escapes for # and \, and none for a quote or a line break.
func literal(value string) (string, error) {
	value = strings.TrimRight(value, "\r\n")
	escaped := strings.NewReplacer(`\`, `\\`, `#`, `\#`).Replace(value)
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("it has a line break or another control character")
	case strings.Contains(value, `"`) && (strings.Contains(value, " ") || strings.HasPrefix(value, `"`)):
		return "", errors.New("it has a double quote at its start, or together with a space")
	}
	return quote(escaped), nil
}
