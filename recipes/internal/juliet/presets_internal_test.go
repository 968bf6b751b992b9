package juliet

import (
	"maps"
	"testing"

	judge "github.com/custody/custody/oracle/juliet"
)

// A misspelt sort would put a tool's reports off target in silence.
func TestPresetsNameKnownSortsAndSpellEachKindOneWay(t *testing.T) {
	file, err := loadPresets()
	if err != nil {
		t.Fatal(err)
	}
	all := maps.Clone(file.Presets)
	all["sanitizers"] = preset{Reports: file.Sanitizers}
	for name, preset := range all {
		spelt := map[string]string{}
		for sort, kinds := range preset.Reports {
			if len(file.Sorts[sort]) == 0 {
				t.Errorf("%s: no weakness is of the sort %s", name, sort)
			}
			for _, kind := range kinds {
				if other, taken := spelt[judge.KindName(kind)]; taken && other != kind {
					t.Errorf("%s: %s and %s are one kind", name, other, kind)
				}
				spelt[judge.KindName(kind)] = kind
			}
		}
	}
}
