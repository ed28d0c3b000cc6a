//! What each kind of kernel cannot do.

use super::target::Target;
use crate::error::Result;
use crate::protocol::Runtime;
use crate::refuse;
use crate::store::Run;
use crate::tools::call::StateAction;

pub fn runtime_of(run: &Run) -> Runtime {
    run.meta().ok().and_then(|meta| meta.kernel).map(|kernel| kernel.runtime).unwrap_or_default()
}

/// Refuses an action that the target's kernel lacks. One that was closed has no say.
pub fn check(target: &Target<'_>, action: StateAction) -> Result<()> {
    use StateAction::{Checkpoint, Fork, Replay, Restart, Restore, Undo};

    let is_for_python = matches!(action, Undo | Checkpoint | Restore | Fork);
    if !is_for_python && !matches!(action, Replay | Restart) {
        return Ok(());
    }
    let counts = |run: &Run| run.is_live() || action == Replay || !run.progress().is_closed();
    let runtime = target.latest()?.filter(counts).as_ref().map(runtime_of).unwrap_or_default();
    let (id, action) = (&target.id, format!("{action:?}").to_lowercase());
    if runtime.is_joined() {
        refuse!("Kernel \"{id}\" is somebody else's, so it has no {action}. close lets go of it.");
    }
    if is_for_python && !runtime.is_python() {
        refuse!(
            "Kernel \"{id}\" is {}, and only our Python kernel has {action}. Save what you need \
             in a cell.",
            runtime.name()
        );
    }
    Ok(())
}
