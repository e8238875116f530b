//! A bisection's outcome in words that can be sent to a mailing list.

use super::{Ending, Outcome, Step};
use crate::Commit;
use patchbench_model::RunResult;
use patchbench_model::words::counted;
use patchbench_report::{Error, MoreOptions, Options, Passage, Report};

const SKIPPED_SHOWN: usize = 6;

impl Outcome {
    /// One line, for a title or a mail's subject.
    pub fn headline(&self) -> String {
        let range = format!("between {} and {}", self.good.short(), self.bad.short());
        let whole = match (self.ending, &self.whole) {
            (Ending::Failed, _) => return format!("No comparison was possible {range}"),
            (Ending::NoDifference, _) | (_, None) => return format!("No difference found {range}"),
            (_, Some(whole)) => whole,
        };
        let (what, word) = (&whole.series.cell.workload, &whole.verdict);
        let what = match word.as_str() {
            "faster" | "slower" => format!("{what} is {word}"),
            _ => format!("{what} is {word} in {}", whole.series.metric),
        };
        match (self.steps.first().filter(|_| self.culprit.is_some()), self.ending) {
            (Some(Step { to, .. }), _) => format!("{what} since {} ({})", to.short(), to.subject),
            (_, Ending::Spread) => format!("{what}, by several commits {range}"),
            _ => format!("{what} after a commit {range}"),
        }
    }

    /// The report of [`Self::run`], whose `result` this is, led by what the bisection found.
    pub fn report(
        &self,
        result: &RunResult,
        options: &Options,
        mut more: MoreOptions,
    ) -> Result<Report, Error> {
        let title = more.subject.get_or_insert_with(|| self.headline()).clone();
        more.introduction = self.passages();
        let mut report = Report::with(result, options, &more)?;
        report.title = title;
        Ok(report)
    }

    pub fn passages(&self) -> Vec<Passage> {
        let (good, bad) = (self.good.short(), self.bad.short());
        let range = format!(
            "Over the {} from {good} ({}) to {bad} ({})",
            counted(self.commits, "commit"),
            self.good.day(),
            self.bad.day(),
        );
        let whole = match (self.ending, &self.whole) {
            (Ending::Failed, _) => {
                let cause = self.failure.as_deref().unwrap_or("nothing was measured");
                return vec![Passage::Text(format!("{range}, the ends gave no result: {cause}."))];
            }
            (Ending::NoDifference, _) | (_, None) => {
                let text = format!("{range}, no difference was found, so nothing was bisected.");
                return vec![Passage::Text(text)];
            }
            (_, Some(whole)) => whole,
        };
        let lead = match (self.ending, &self.steps[..]) {
            (Ending::Unclear, _) => "Bisecting did not confirm which commit caused that.",
            (_, []) => {
                "The change is spread over many commits: bisecting found none with a fifth of it."
            }
            (Ending::Spread, _) => "The change is spread over several commits. Bisecting finds:",
            _ => "Bisecting leads to this commit:",
        };
        let mut passages = vec![Passage::Text(format!(
            "{range}, the workload {} got {}: {whole}. {lead}",
            whole.series.cell, whole.verdict
        ))];
        passages.extend(self.steps.iter().flat_map(Step::passages));

        let mut closing = Vec::new();
        if let Some([from, to]) = &self.unexplained {
            let part = if self.steps.is_empty() { "The largest part" } else { "Another part" };
            let (from, to) = (from.short(), to.short());
            closing.push(format!("{part} seems to lie between {from} and {to}, unconfirmed."));
        }
        if !self.skipped.is_empty() {
            let mut ids =
                Vec::from_iter(self.skipped.iter().take(SKIPPED_SHOWN).map(Commit::short));
            ids.extend((self.skipped.len() > SKIPPED_SHOWN).then(|| "...".into()));
            let count = counted(self.skipped.len(), "commit");
            closing.push(format!("{count} did not build or run: {}.", ids.join(", ")));
        }
        closing.push(format!(
            "The search took {} paired runs. The ranges in brackets are 95% intervals.",
            self.comparisons
        ));
        passages.push(Passage::Text(closing.join(" ")));
        passages
    }
}

impl Step {
    fn passages(&self) -> [Passage; 2] {
        let Commit { id, author, subject, .. } = &self.to;
        let commit = format!("commit {id}\nAuthor: {author}\nDate:   {}\n{subject}", self.to.day());
        let (from, rounds) = (self.from.short(), self.change.rounds);
        let (against, doubt) = match (self.is_one_commit(), self.suspects - 1) {
            (true, _) => (format!("its parent, {from},"), String::new()),
            (false, 0) => {
                (from, " That is not its parent, so the cause may be another commit.".into())
            }
            (false, others) => {
                let others = counted(others, "commit");
                (
                    from,
                    format!(
                        " The cause may also be in the {others} between them, which could not be measured."
                    ),
                )
            }
        };
        let share = match self.share {
            1.25.. => "more than the whole change".into(),
            0.95.. => "about all of the change".into(),
            share => format!("about {:.0}% of the whole change", (share * 20.0).round() * 5.0),
        };
        let change = &self.change;
        let text =
            format!("Against {against} on {rounds} fresh rounds: {change}. That is {share}.");
        [Passage::Lines(commit), Passage::Text(text + &doubt)]
    }
}
