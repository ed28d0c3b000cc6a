# Prints the variables of a Jupyter kernel for R.
function(wanted) {
  space <- globalenv()
  line <- function(name) {
    if (bindingIsActive(name, space)) return(cat(name, ": an active binding\n", sep = ""))
    value <- get(name, envir = space)
    size <- if (is.null(dim(value))) paste("len", length(value)) else paste(dim(value), collapse = "x")
    start <- if (is.data.frame(value)) names(value) else if (is.atomic(value)) format(utils::head(value, 10))
    preview <- if (length(start)) paste(" =", substr(paste(trimws(start), collapse = ", "), 1, 80))
    cat(name, ": ", class(value)[1], " (", size, ")", preview, "\n", sep = "")
  }
  if (!nzchar(wanted)) {
    for (name in ls(space)) {
      tryCatch(line(name), error = function(e) cat(name, ": ", conditionMessage(e), "\n", sep = ""))
    }
    if (!length(ls(space))) cat("No variables.\n")
  } else if (exists(wanted, envir = space, inherits = FALSE)) {
    utils::str(get(wanted, envir = space))
  }
  invisible(NULL)
}
