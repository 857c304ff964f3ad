// Package schedule describes learning-rate schedules.
package schedule
