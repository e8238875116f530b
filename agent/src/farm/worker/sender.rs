//! Carries an attempt's progress, log and events to the server, whenever it can be reached.

use crate::farm::api::{Api, Unanswered};
use crate::os::cancel::Cancel;
use crate::workspace::Observer;
use patchbench_model::farm::{
    Consequence, Delivery, HEARTBEAT_INTERVAL, Heartbeat, Order, Standing,
};
use patchbench_model::{Event, Progress};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const EVENTS_A_DELIVERY: usize = 50;
/// While the server is away, further lines are printed but not kept.
const MOST_WAITING_LINES: usize = 2000;

/// What the run has produced. Adding to it never waits for the network.
pub struct Outbox {
    state: Mutex<State>,
    say: fn(&str),
}

#[derive(Default)]
struct State {
    progress: Progress,
    lines: Vec<String>,
    events: Vec<Event>,
}

impl Outbox {
    pub fn new(events: Vec<Event>, say: fn(&str)) -> Self {
        Self { state: Mutex::new(State { events, ..State::default() }), say }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, event: Event) {
        self.state().events.push(event);
    }
}

impl Observer for Outbox {
    fn progress(&self, progress: Progress) {
        let is_news = self.state().progress.step != progress.step;
        if is_news && progress.fraction.is_none() {
            self.log(&progress.step);
        }
        self.state().progress = progress;
    }

    /// Rounds would flood the log, so only each tenth is in it.
    fn round(&self, number: u32) {
        if number.is_multiple_of(10) {
            self.log(&format!("round {number}"));
        }
    }

    fn log(&self, line: &str) {
        (self.say)(line);
        let mut state = self.state();
        let room = MOST_WAITING_LINES.saturating_sub(state.lines.len());
        state.lines.extend(line.lines().take(room).map(str::to_owned));
    }
}

/// Why the sender stopped.
pub enum End {
    /// The server has every event, the last one included.
    Delivered,
    /// The run went to another attempt, or was ended without this one.
    Abandoned,
    Refused(Unanswered),
    Stopped,
}

pub struct Sender<'a> {
    pub api: &'a Api,
    /// The attempt's routes are below this one.
    pub route: &'a str,
    pub outbox: &'a Outbox,
    /// Set when the server says that the run must stop.
    pub stop_run: &'a Cancel,
    pub stop_sending: &'a Cancel,
}

impl Sender<'_> {
    pub fn run(&self) -> End {
        let (mut next_line, mut is_away) = (None, false);
        let end = loop {
            let pause = match self.visit(&mut next_line) {
                Ok(Some(end)) => break end,
                Ok(None) => {
                    if std::mem::take(&mut is_away) {
                        self.outbox.log("the server is back");
                    }
                    HEARTBEAT_INTERVAL
                }
                Err(error) if error.consequence == Consequence::Retry => {
                    if !std::mem::replace(&mut is_away, true) {
                        self.outbox.log(&format!("{error}; going on, to deliver later"));
                    }
                    error.retry_after.unwrap_or(Duration::ZERO).max(HEARTBEAT_INTERVAL)
                }
                Err(error) => break End::Refused(error),
            };
            if self.stop_sending.sleep(pause).is_err() {
                break End::Stopped;
            }
        };
        self.stop_run.set();
        end
    }

    fn visit(&self, next_line: &mut Option<u64>) -> Result<Option<End>, Unanswered> {
        // Counted before the lines are taken, so that the last event follows the last line.
        let (ready, is_finished) = {
            let events = &self.outbox.state().events;
            (events.len(), matches!(events.last(), Some(Event::Finished { .. })))
        };
        if next_line.is_none() {
            self.heartbeat(next_line)?;
        }
        let mut standing = self.heartbeat(next_line)?;
        while standing.order != Order::Abandon && (standing.next_event as usize) < ready {
            let first = standing.next_event as usize;
            let events =
                self.outbox.state().events[first..ready.min(first + EVENTS_A_DELIVERY)].to_vec();
            standing =
                self.exchange("events", &Delivery { first_event: standing.next_event, events })?;
        }
        let has_all = is_finished && standing.next_event as usize >= ready;
        Ok(has_all
            .then_some(End::Delivered)
            .or((standing.order == Order::Abandon).then_some(End::Abandoned)))
    }

    /// Until the server has said how many lines it has, from before a restart, none are sent.
    fn heartbeat(&self, next_line: &mut Option<u64>) -> Result<Standing, Unanswered> {
        let heartbeat = {
            let state = self.outbox.state();
            Heartbeat {
                progress: state.progress.clone(),
                first_line: next_line.unwrap_or(0),
                log: next_line.map(|_| state.lines.clone()).unwrap_or_default(),
            }
        };
        let standing = self.exchange("heartbeat", &heartbeat)?;
        self.outbox.state().lines.drain(..heartbeat.log.len());
        *next_line = Some(standing.next_line);
        Ok(standing)
    }

    fn exchange(
        &self,
        action: &str,
        message: &impl serde::Serialize,
    ) -> Result<Standing, Unanswered> {
        let standing: Standing = self.api.call(&format!("{}/{action}", self.route), message)?;
        if standing.order != Order::Continue {
            self.stop_run.set();
        }
        Ok(standing)
    }
}
