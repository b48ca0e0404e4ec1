//! The signals that ask tcst to stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::signal;

#[cfg(unix)]
const STOP_SIGNALS: &[i32] = &[signal::SIGINT, signal::SIGTERM, signal::SIGHUP, signal::SIGQUIT];
#[cfg(not(unix))]
const STOP_SIGNALS: &[i32] = &[signal::SIGINT, signal::SIGTERM];

/// Catches the stop signals. A runner has its own process group, so none of them reaches it.
pub struct SignalWatcher(Arc<AtomicUsize>);

impl SignalWatcher {
    /// Installs the handlers, which stay for the life of the process.
    pub fn install() -> io::Result<Self> {
        let latest_signal = Arc::new(AtomicUsize::new(0));
        for &signal in STOP_SIGNALS {
            signal_hook::flag::register_usize(signal, latest_signal.clone(), signal as usize)?;
        }
        Ok(Self(latest_signal))
    }

    /// Whether a signal has arrived and has not been taken.
    pub fn has_signal(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    /// The latest signal since the last call.
    pub fn take_signal(&self) -> Option<i32> {
        Some(self.0.swap(0, Ordering::Relaxed) as i32).filter(|&signal| signal != 0)
    }
}
