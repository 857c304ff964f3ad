package runlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

func TestTheLossesOfWorkersAreAveraged(t *testing.T) {
	printed := func(apart func(step int) float64) string {
		return rows(50, toySteps, func(k int) string {
			const form = "[rank%d] step %d lr %v loss %v\n"
			return fmt.Sprintf(form+form, 0, k, toyRate(k), toyLoss(k)-apart(k), 1, k, toyRate(k), toyLoss(k)+apart(k))
		})
	}
	got := only(t)(load(Options{}, printed(func(k int) float64 { return 0.1 * float64(k/50%3-1) })))
	if want := only(t)(load(Options{}, clean)); !slices.Equal(got.Steps, want.Steps) || !slices.EqualFunc(got.Losses, want.Losses, within(1e-12)) {
		t.Errorf("got the losses %v", got.Losses)
	}
	wantNote(t, got, "their mean is taken")
	wantError(t, testkit.Err(load(Options{}, printed(func(int) float64 { return 0.1 }))), "go back or repeat")
}

func TestALossThatIsLoggedAgainstEpochs(t *testing.T) {
	for first := range 2 {
		var events []byte
		for k := 50; k <= toySteps; k += 50 {
			events = appendScalar(appendScalar(events, k, "lr", toyRate(k)), k, "Loss/train", toyLoss(k))
			if k%250 == 0 {
				events = appendScalar(events, k/250-1+first, "Loss/val", toyLoss(k))
			}
		}
		got := only(t)(load(Options{}, string(events)))
		if wantNote(t, got, "against epochs"); len(got.Steps) != 40 {
			t.Fatalf("the losses are at %v", got.Steps)
		}
		for i, step := range got.Steps {
			if step != 250*(i+1) || !within(1e-6)(got.Losses[i], toyLoss(step)) {
				t.Fatalf("loss %d is %v at step %d", i, got.Losses[i], step)
			}
		}
	}
}

func TestABarBeneathItsEpochIsNoStep(t *testing.T) {
	bars := rows(50, toySteps, func(k int) string {
		return fmt.Sprintf("Epoch %d/200\n50/50 [=====] - 3s 12ms/step - loss: 9 - val_loss: %v - lr: %v", k/50, toyLoss(k), toyRate(k-25))
	})
	wantError(t, testkit.Err(load(Options{}, bars)), "-epoch-steps")
	got := only(t)(load(Options{EpochSteps: 50}, bars))
	if len(got.Rates) != toySteps || got.Steps[99] != 5000 || got.Losses[99] != toyLoss(5000) || got.Rates[8975] != toyRate(8975) {
		t.Errorf("got %d rates, and losses at %v", len(got.Rates), got.Steps)
	}
}

func TestALineThatRanIntoAResumeCanBeDeleted(t *testing.T) {
	for heading, line := range map[string]func(int) string{header: toyRow, "": toy(`{"step": %d, "lr": %v, "loss": %v}`)} {
		before, after := heading+rows(50, 6000, line), heading+rows(5050, toySteps, line)
		place := fmt.Sprint("line ", strings.Count(before, "\n")+1)
		wantError(t, testkit.Err(load(Options{}, before+line(6050)[:14]+after)), place, "delete the line")
		_, rest, _ := strings.Cut(after, "\n")
		wantToy(t, only(t)(load(Options{}, before+rest)))
	}
}
