package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func TestAnOutputNeverLandsOnAUsersFile(t *testing.T) {
	log, dir := write(t, read(cooled)), t.TempDir()
	wantError(t, testkit.Err(execute("-csv", log)), "is not a forecast that plan wrote")
	wantError(t, testkit.Err(execute("-csv", log, "-out", dir, cooled)), "is not a forecast that plan wrote") // as from -csv run*.csv
	if read(log) != read(cooled) || len(testkit.Must(os.ReadDir(dir))) > 0 {
		t.Error("a refused command changed a file")
	}

	picture, table := filepath.Join(dir, figureName), filepath.Join(dir, "new.csv")
	if err := os.WriteFile(picture, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	wantError(t, testkit.Err(execute("-csv", table, "-out", dir, cooled)), "is not a picture that this command drew")
	if read(picture) != "mine" || len(testkit.Must(os.ReadDir(dir))) > 1 {
		t.Error("a refused command changed a file")
	}
}

func TestAnEarlierForecastIsReplaced(t *testing.T) {
	table := write(t, "step,lr,forecast,low,high,trend,noise\n0,0.001,,,,,\n") // as the first version wrote it
	for _, steps := range []string{"15000", "16000"} {
		if _, err := execute("-csv", table, "-steps", steps, cooled); err != nil || !strings.Contains(read(table), "\n"+steps+",") {
			t.Errorf("the forecast of %s steps was not written: %v", steps, err)
		}
	}
}
