package slurmconf

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var wholeSetting = regexp.MustCompile(`^StoragePass=(?:"([^"]*)"|(\S+))$`)

// readBack reads a line as Slurm does: it cuts the comment, undoes escapes, and takes a quoted or a bare value.
func readBack(line string) string {
	var plain []byte
	for i := 0; i < len(line) && line[i] != '#'; i++ {
		if line[i] == '\\' {
			i++
		}
		plain = append(plain, line[i:min(i+1, len(line))]...)
	}
	match := wholeSetting.FindSubmatch(plain)
	if match == nil {
		return ""
	}
	return string(match[1]) + string(match[2])
}

func FuzzAPasswordIsReadBackOrRefused(f *testing.F) {
	for _, seed := range []string{"plain\r\n", `a b#c\d$e=`, `ends\`, `a"b`, `"a"`, `a "b`, "a\nLogFile=/x", " a "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, password string) {
		want := strings.TrimRight(password, "\r\n")
		text, err := Accounting{Hostname: "h", Password: password}.SlurmdbdConf()
		if err != nil {
			assert.Regexp(t, `["\p{Cc}]`, want)
			return
		}
		if want != "" {
			_, rest, _ := strings.Cut(text, "\nStoragePass=")
			line, _, _ := strings.Cut(rest, "\n")
			assert.Equal(t, want, readBack("StoragePass="+line))
		}
	})
}

func TestSlurmdbdConfLeavesDefaultsToSlurmAndMergesLists(t *testing.T) {
	text, err := Accounting{Hostname: "h", Server: Address{Host: "db"}, Password: "p", Extra: "AuthAltParameters=userclaimfield=name\nLogFile=/x"}.SlurmdbdConf()
	require.NoError(t, err)
	assert.Empty(t, append(linesWith(text, "StoragePort"), linesWith(text, "StorageUser")...))
	assert.Equal(t, []string{"AuthAltParameters=jwt_key=/etc/slurm/jwt.key,userclaimfield=name"}, linesWith(text, "AuthAltParameters"))
	assert.Equal(t, []string{"LogFile=/x"}, linesWith(text, "LogFile"))
}
