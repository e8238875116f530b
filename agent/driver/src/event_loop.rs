//! The clients that one thread runs on one target, with their event loop and watchdog.

use crate::client::{Client, Pause};
use crate::error::Error;
use crate::load::{Load, Target};
use crate::program::Program;
use crate::system::{self, Nanos, WATCH_INTERVAL, nanos, now, timespec};
use crate::wire::Connection;
use rustix::event::epoll::{self, Event, EventData, EventFlags};
use rustix::io::Errno;
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Stands in an event where a client's index would.
const TIMER: u64 = u64::MAX;
const EVENTS_AT_ONCE: usize = 64;

pub struct EventLoop {
    pub program: Arc<Program>,
    pub clients: Vec<Client>,
    epoll: OwnedFd,
    /// One standing timer, so that no wait has to set and clear its own.
    timer: OwnedFd,
    alarm: Nanos,
    next_watch: Nanos,
    sleepers: BinaryHeap<Reverse<(Nanos, usize)>>,
    awaits_room: Vec<bool>,
    events: VecDeque<(u64, EventFlags)>,
    /// Clients that finished without waiting for the node, and how many may be reported before
    /// the others have been looked at again.
    finished: VecDeque<usize>,
    reportable: usize,
    /// When the caller wants control back.
    wake: Nanos,
    connects_each_time: bool,
}

impl EventLoop {
    /// Connects the load's clients and divides them evenly among the loops.
    pub fn connect(load: &Load, target: &Target, loops: usize) -> Result<Vec<Self>, Error> {
        system::raise_file_limit();
        let program = Arc::new(Program::new(load, target)?);
        let connections = Connection::open_all(load, target, load.clients)?.into_iter();
        let mut clients = connections
            .zip(program.seed_clients())
            .map(|(connection, seeded)| Client::new(&program, connection, seeded));
        let deal = |loops_left| {
            let share = clients.len().div_ceil(loops_left);
            Self::new(program.clone(), clients.by_ref().take(share).collect())
                .map_err(Error::system)
        };
        (1..=loops).rev().map(deal).collect()
    }

    fn new(program: Arc<Program>, clients: Vec<Client>) -> rustix::io::Result<Self> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let timer = rustix::time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        let sockets = (0..).zip(clients.iter().map(|client| &client.connection.socket));
        for (key, source) in sockets.chain([(TIMER, &timer)]) {
            epoll::add(&epoll, source, EventData::new_u64(key), EventFlags::IN)?;
        }
        let mut event_loop = Self {
            program,
            epoll,
            timer,
            alarm: 0,
            next_watch: now() + WATCH_INTERVAL,
            sleepers: BinaryHeap::new(),
            awaits_room: vec![false; clients.len()],
            events: VecDeque::with_capacity(EVENTS_AT_ONCE),
            finished: VecDeque::new(),
            reportable: 0,
            wake: Nanos::MAX,
            connects_each_time: false,
            clients,
        };
        event_loop.set_alarm(event_loop.next_watch)?;
        Ok(event_loop)
    }

    /// Ends its idle clients' sessions, and gives their backends a few seconds to exit.
    pub fn close(&mut self) {
        let deadline = now() + 5 * system::SECOND;
        (0..self.clients.len()).for_each(|index| self.disconnect(index));
        self.clients.iter().for_each(|client| client.connection.await_hang_up(deadline));
    }

    /// Opens sessions after [`close`](Self::close). `program` must be of the same load.
    pub fn reconnect(&mut self, program: Arc<Program>) -> Result<(), Error> {
        self.program = program;
        if self.connects_each_time {
            return Ok(());
        }
        let Program { load, target, .. } = &*self.program;
        let connections = Connection::open_all(load, target, self.clients.len())?;
        (0..).zip(connections).try_for_each(|(index, new)| self.attach(index, new))
    }

    /// From now on, each transaction opens a session of its own and ends it.
    pub fn connect_for_each_transaction(&mut self) {
        self.connects_each_time = true;
        self.close();
    }

    /// Waits for the backends of finished transactions, whose exit would slow the next target.
    pub fn await_exits(&mut self) {
        if self.connects_each_time {
            self.close();
        }
    }

    fn attach(&mut self, index: usize, connection: Connection) -> Result<(), Error> {
        let key = EventData::new_u64(index as u64);
        epoll::add(&self.epoll, &connection.socket, key, EventFlags::IN).map_err(Error::system)?;
        self.awaits_room[index] = false;
        self.clients[index].replace_connection(&self.program, connection);
        Ok(())
    }

    /// It does no harm to repeat this.
    fn disconnect(&mut self, index: usize) {
        let connection = &mut self.clients[index].connection;
        let _ = epoll::delete(&self.epoll, &connection.socket);
        self.events.retain(|(key, _)| *key != index as u64);
        connection.terminate();
    }

    /// Starts a transaction on an idle client.
    pub fn begin(&mut self, index: usize, time: Nanos) -> Result<(), Error> {
        if self.connects_each_time {
            self.attach(index, Connection::start(&self.program.load, &self.program.target)?)?;
        }
        let pause = self.clients[index].begin(&self.program, time)?;
        self.follow_later(index, pause)
    }

    /// Runs until some client's transaction ends. Returns the client and when it began.
    /// `abandon` stops it as cancellation does.
    pub fn next_finished(&mut self, abandon: &AtomicBool) -> Result<(usize, Nanos), Error> {
        Ok(self.next_finished_by(Nanos::MAX, abandon)?.expect("that time never comes"))
    }

    /// Is like [`next_finished`](Self::next_finished), but returns nothing once `wake` has come.
    pub fn next_finished_by(
        &mut self,
        wake: Nanos,
        abandon: &AtomicBool,
    ) -> Result<Option<(usize, Nanos)>, Error> {
        self.wake = wake;
        if wake < self.alarm {
            self.set_alarm(wake).map_err(Error::system)?;
        }
        let index = loop {
            if let Some((key, ready)) = self.events.pop_front() {
                match key {
                    TIMER => self.on_timer(abandon)?,
                    index if self.serve(index as usize, ready)? => break index as usize,
                    _ => {}
                }
            } else if self.reportable > 0 {
                self.reportable -= 1;
                break self.finished.pop_front().expect("no more are reportable than finished");
            } else if self.wake != wake {
                // The timer has cleared it.
                return Ok(None);
            } else {
                self.wait()?;
            }
        };
        if self.connects_each_time {
            self.disconnect(index);
        }
        Ok(Some((index, self.clients[index].began.take().expect("only a busy client finishes"))))
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.reportable = self.finished.len();
        let timeout = (self.reportable > 0).then(|| timespec(0));
        let mut room = [MaybeUninit::<Event>::uninit(); EVENTS_AT_ONCE];
        match epoll::wait(&self.epoll, &mut room, timeout.as_ref()) {
            Ok((events, _)) => {
                self.events.extend(events.iter().map(|event| (event.data.u64(), event.flags)));
                Ok(())
            }
            Err(Errno::INTR) => Ok(()),
            Err(error) => Err(Error::system(error)),
        }
    }

    /// Tells whether the client's transaction ended.
    fn serve(&mut self, index: usize, ready: EventFlags) -> Result<bool, Error> {
        let pause = match ready == EventFlags::OUT {
            true => Pause::Waiting,
            false => self.clients[index].receive(&self.program)?,
        };
        self.follow(index, pause)?;
        Ok(pause == Pause::Finished)
    }

    fn follow_later(&mut self, index: usize, pause: Pause) -> Result<(), Error> {
        if pause == Pause::Finished {
            self.finished.push_back(index);
        }
        self.follow(index, pause)
    }

    /// Sends what the client has written, and arranges to wake it.
    fn follow(&mut self, index: usize, pause: Pause) -> Result<(), Error> {
        let connection = &mut self.clients[index].connection;
        connection.flush()?;
        let unsent = connection.has_unsent();
        if unsent != std::mem::replace(&mut self.awaits_room[index], unsent) {
            let interest = if unsent { EventFlags::IN | EventFlags::OUT } else { EventFlags::IN };
            let key = EventData::new_u64(index as u64);
            epoll::modify(&self.epoll, &connection.socket, key, interest).map_err(Error::system)?;
        }
        if let Pause::SleepsUntil(time) = pause {
            self.sleepers.push(Reverse((time, index)));
            if time < self.alarm {
                self.set_alarm(time).map_err(Error::system)?;
            }
        }
        Ok(())
    }

    fn set_alarm(&mut self, time: Nanos) -> rustix::io::Result<()> {
        self.alarm = time;
        let once = Itimerspec { it_interval: timespec(0), it_value: timespec(time) };
        rustix::time::timerfd_settime(&self.timer, TimerfdTimerFlags::ABSTIME, &once).map(drop)
    }

    fn on_timer(&mut self, abandon: &AtomicBool) -> Result<(), Error> {
        let time = now();
        if time >= self.next_watch {
            self.next_watch = time + WATCH_INTERVAL;
            self.watch(time, abandon)?;
        }
        while let Some(&Reverse((_, index))) = self.sleepers.peek().filter(|next| next.0.0 <= time)
        {
            self.sleepers.pop();
            let pause = self.clients[index].resume(&self.program)?;
            self.follow_later(index, pause)?;
        }
        if time >= self.wake {
            self.wake = Nanos::MAX;
        }
        let wake = self.sleepers.peek().map_or(Nanos::MAX, |Reverse((time, _))| *time);
        self.set_alarm(wake.min(self.next_watch).min(self.wake)).map_err(Error::system)
    }

    fn watch(&self, time: Nanos, abandon: &AtomicBool) -> Result<(), Error> {
        let Load { timeout, cancel, .. } = &self.program.load;
        if cancel.load(Relaxed) || abandon.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        let overdue = |began: Nanos| time.saturating_sub(began) > nanos(*timeout);
        match self.clients.iter().find(|client| client.began.is_some_and(overdue)) {
            None => Ok(()),
            Some(client) => {
                let (script, line) = self.program.place(client.position());
                Err(Error::Hung { script, line, timeout: *timeout })
            }
        }
    }
}

impl Drop for EventLoop {
    fn drop(&mut self) {
        for client in self.clients.iter().filter(|client| client.replies.awaited().is_some()) {
            client.connection.cancel_statement(&self.program.target.socket);
        }
    }
}
