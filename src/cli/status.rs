//! Exit statuses. Those from 249 up are the low bytes of the stock application's, which volunteers' tools know.

use starsift::atomic_file::WriteError;
use starsift::screen::ScreenError;
use starsift::search::RecordingSearchError;
use starsift::work_unit::WorkUnitError;

/// The status for a command that failed with this error.
pub fn of(error: &anyhow::Error) -> u8 {
    let of_unit = |error: &WorkUnitError| match error {
        WorkUnitError::Read(_) => 254,
        WorkUnitError::Open(_) => 251,
        WorkUnitError::NotAWorkUnit(_) | WorkUnitError::Field { .. } => 250,
        WorkUnitError::Payload(_) => 249,
    };
    let of_write = |error: &WriteError| match error {
        WriteError::Create { .. } => 255,
        WriteError::Write { .. } => 253,
    };
    let of_screen = |error: &ScreenError| match error {
        ScreenError::OutOfMemory(_) => 252,
        ScreenError::Unavailable(_) => 10,
        ScreenError::Failed(_) => 11,
        ScreenError::Miscomputed(_) => 12,
    };
    (error.downcast_ref().map(of_unit))
        .or(error.downcast_ref().map(of_write))
        .or(error.downcast_ref().map(of_screen))
        .or(match error.downcast_ref() {
            Some(RecordingSearchError::Screen(error)) => Some(of_screen(error)),
            _ => None,
        })
        .unwrap_or(1)
}
