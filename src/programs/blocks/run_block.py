# Typed into a Python REPL, with `source` set, to run a block as a file would: blank lines are
# harmless, and an error stops it. The last expression's value is shown, as at the prompt.
# Every byte is echoed, so comments are stripped first.
import ast
import linecache
import sys

frame = sys._getframe(1)
text: str = globals()["source"]
name = f"<block-{sum(key.startswith('<block-') for key in linecache.cache) + 1}>"
linecache.cache[name] = (len(text), None, text.splitlines(True), name)
try:
    body = vars(compile(text, name, "exec", ast.PyCF_ONLY_AST, True))["body"]
    last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
    first = compile(ast.Module(body, []), name, "exec", 0, True)
    exec(first, frame.f_globals, frame.f_locals)
    if last:
        exec(compile(ast.Interactive(last), name, "single"), frame.f_globals, frame.f_locals)
except SystemExit:
    raise
except BaseException as error:
    trace = error.__traceback__ and error.__traceback__.tb_next
    vars(sys).update(last_type=type(error), last_value=error, last_exc=error, last_traceback=trace)
    show = sys.excepthook
    if show is sys.__excepthook__:
        show = __import__("traceback").print_exception
    show(type(error), error.with_traceback(trace), trace)
