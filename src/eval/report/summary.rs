//! The figures of one mode, over all workflows.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Mode, ReportRow};
use crate::eval::agent::Usage;
use crate::eval::trial::{Trial, Verdict};

#[derive(Serialize)]
pub struct Summary {
    pub mode: Mode,
    pub runs: usize,
    pub verdicts: BTreeMap<Verdict, usize>,
    #[serde(flatten)]
    pub rates: Rates,
    /// The same by the checks and the answer alone, which is how a baseline is graded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Rates>,
    #[serde(flatten)]
    pub usage: Usage,
}

/// The mean over the workflows, for each k from 1 up to the fewest runs that one of them had.
#[derive(Default, Serialize)]
pub struct Rates {
    /// The chance that at least one of k runs passes.
    pub pass_at_k: BTreeMap<usize, f64>,
    /// The chance that all of k runs pass.
    pub pass_all_k: BTreeMap<usize, f64>,
}

impl Summary {
    pub fn of(mode: Mode, rows: &[ReportRow]) -> Option<Self> {
        let rows: Vec<_> = rows.iter().filter(|row| row.mode == mode).collect();
        let (mut verdicts, mut usage) = (BTreeMap::new(), Usage::default());
        for trial in rows.iter().flat_map(|row| row.trials()) {
            *verdicts.entry(trial.verdict).or_default() += 1;
            usage.add(trial.usage);
        }
        let rates = |passes: fn(&Trial) -> bool| {
            let scores = rows.iter().map(|row| {
                let judged = row.trials().filter(|trial| trial.score().is_some());
                (judged.clone().filter(|trial| passes(trial)).count(), judged.count())
            });
            Rates::of(&Vec::from_iter(scores.filter(|&(_, runs)| runs > 0)))
        };
        (!rows.is_empty()).then(|| Self {
            mode,
            runs: verdicts.values().sum(),
            verdicts,
            rates: rates(|trial| trial.score() == Some(true)),
            outcome: (mode == Mode::Agent)
                .then(|| rates(|it| it.right_outcome.unwrap_or(it.score() == Some(true)))),
            usage,
        })
    }
}

impl Rates {
    /// Each score is a workflow's passes and runs.
    fn of(scores: &[(usize, usize)]) -> Self {
        let mut rates = Self::default();
        let mean = |chance: &dyn Fn(usize, usize) -> f64| {
            scores.iter().map(|&(passes, runs)| chance(passes, runs)).sum::<f64>()
                / scores.len() as f64
        };
        for k in 1..=scores.iter().map(|&(_, runs)| runs).min().unwrap_or(0) {
            rates
                .pass_at_k
                .insert(k, mean(&|passes, runs| 1.0 - all_among(k, runs - passes, runs)));
            rates.pass_all_k.insert(k, mean(&|passes, runs| all_among(k, passes, runs)));
        }
        rates
    }
}

/// The chance that `k` runs, drawn from all `runs` without putting back, are all among `some`.
fn all_among(k: usize, some: usize, runs: usize) -> f64 {
    (0..k).map(|drawn| some.saturating_sub(drawn) as f64 / (runs - drawn) as f64).product()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(&[(2, 4)], 1, 0.5, 0.5)]
    #[case(&[(2, 4)], 2, 5.0 / 6.0, 1.0 / 6.0)]
    #[case(&[(2, 4)], 4, 1.0, 0.0)]
    #[case(&[(3, 3), (1, 3), (0, 3)], 3, 2.0 / 3.0, 1.0 / 3.0)]
    fn rates_are_estimated(
        #[case] scores: &[(usize, usize)],
        #[case] k: usize,
        #[case] any: f64,
        #[case] all: f64,
    ) {
        let Rates { pass_at_k, pass_all_k } = Rates::of(scores);
        assert!((pass_at_k[&k] - any).abs() < 1e-9 && (pass_all_k[&k] - all).abs() < 1e-9);
    }

    #[test]
    fn k_goes_no_further_than_the_fewest_runs() {
        assert_eq!(Vec::from_iter(Rates::of(&[(1, 2), (3, 3)]).pass_at_k.into_keys()), [1, 2]);
    }
}
