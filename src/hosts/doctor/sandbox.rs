//! Whether `serve --sandbox` can be enforced.

use super::{Finding, Grade};

pub fn check() -> Finding {
    match crate::sandbox::bubblewrap(false) {
        Ok(_) => Grade::Ok.on("sandbox", "bubblewrap creates its namespaces"),
        Err(why) => Grade::Note.on("sandbox", "`serve --sandbox` will not start").fix(why),
    }
}
