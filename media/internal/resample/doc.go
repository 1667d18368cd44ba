// Package resample changes the rate of a channel with swresample's default
// filter, but sooner: it makes eight samples that share a phase at once.
// Where it does not apply, swresample does the work.
package resample
