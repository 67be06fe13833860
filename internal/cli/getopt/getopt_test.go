package getopt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"weft/internal/cli/getopt"
)

func someFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.BoolP("qos", "Q", false, "")
	flags.BoolP("once", "o", false, "")
	flags.StringP("sweep", "s", "", "")
	flags.String("smkey", "", "")
	flags.String("qos_file", "", "")
	flags.VisitAll(getopt.AllowAbbreviations)
	flags.String("swap", "", "")
	return flags
}

func TestRewrite(t *testing.T) {
	for line, want := range map[string]string{
		"-sm 1 -sw=2 --o": "--smkey 1 --sweep=2 --once",
		"-qos -qos_ f":    "--qos --qos_file f",
		"-s -sm -Qo -s5":  "-s -sm -Qo -s5",
		"-Qs -on -on":     "-Qs -on --once",
		"-s=5 -Q=false":   "-s=5 -Q=false",
		"-swap -on --swa": "--swap -on --swa",
		"file - -- -on":   "file - -- -on",
	} {
		if got, err := getopt.Rewrite(someFlags(), strings.Fields(line)); strings.Join(got, " ") != want || err != nil {
			t.Errorf("%s: got %q and %v, want %s", line, got, err, want)
		}
	}
	if _, err := getopt.Rewrite(someFlags(), []string{"-qo"}); err == nil || !strings.Contains(err.Error(), "--qos or --qos_file") {
		t.Error(err)
	}
}

func FuzzRewritingTwiceChangesNothing(f *testing.F) {
	f.Add("-sm 1 -Qs -on --qos_=é -é -= --= -?")
	flags := someFlags()
	f.Fuzz(func(t *testing.T, line string) {
		once, _ := getopt.Rewrite(flags, strings.Split(line, " "))
		if twice, err := getopt.Rewrite(flags, once); !slices.Equal(once, twice) || err != nil {
			t.Errorf("%q, then %q and %v", once, twice, err)
		}
	})
}
