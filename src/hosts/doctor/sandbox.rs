//! Whether `serve --sandbox` can be enforced.

use tokio::process::Command;

use super::{Finding, Grade};
use crate::hosts::programs;

/// Containers often allow some of these and refuse the rest, mounting `/proc` above all.
const TRIAL: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-net \
                     --unshare-ipc --cap-drop ALL --die-with-parent -- /bin/sh -c :";

pub async fn check() -> Finding {
    let refuses = |cause: &str| {
        Grade::Note.on("sandbox", format_args!("`serve --sandbox` will not start: {cause}"))
    };
    if !cfg!(target_os = "linux") {
        return refuses("it needs Linux").fix("run the server in a container or virtual machine");
    }
    let Some(bubblewrap) = programs::find("bwrap") else {
        return refuses("bubblewrap (bwrap) is not on the PATH")
            .fix("install your system's bubblewrap package");
    };
    match programs::run(Command::new(&bubblewrap).args(TRIAL.split(' '))).await {
        Ok(_) => {
            Grade::Ok.on("sandbox", format_args!("{} creates its namespaces", bubblewrap.display()))
        }
        Err(said) => refuses(&format!("bubblewrap cannot create its namespaces\n{said}")).fix(
            "allow unprivileged user namespaces: see user.max_user_namespaces, an AppArmor \
             profile for bwrap on Ubuntu, or the container's seccomp profile",
        ),
    }
}
