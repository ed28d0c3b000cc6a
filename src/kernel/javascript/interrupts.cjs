// Ctrl-C ends the running cell, wherever it is, and nothing else.
"use strict";

const { once } = require("node:events");
const path = require("node:path");
const process = require("node:process");
const vm = require("node:vm");
const { Worker } = require("node:worker_threads");

const shared = { request: sharedNumber(), heard: sharedNumber() };
const call = new vm.Script("work()", { filename: __filename });
const caller = vm.createContext({ work: null });
/** @type {Turn | null} */
let current = null;

/** @returns {Int32Array} */
function sharedNumber() {
  return new Int32Array(new SharedArrayBuffer(4));
}

/** One request's time. */
class Turn {
  isInterrupted = false;
  wasAwaiting = false;
  #awaits = 0;
  #giveUp = () => {};

  /** @param {number} id */
  constructor(id) {
    this.id = id;
    current = this;
    Atomics.store(shared.request, 0, id);
  }

  /**
   * Runs code that may never return.
   * @template T
   * @param {() => T} work
   * @returns {T}
   */
  run(work) {
    caller.work = work;
    try {
      return call.runInContext(caller, { breakOnSigint: true, displayErrors: false });
    } catch (error) {
      this.isInterrupted ||= error?.code === "ERR_SCRIPT_EXECUTION_INTERRUPTED";
      throw error;
    } finally {
      caller.work = null;
    }
  }

  /**
   * Runs `work` on a stack of its own. The watchdog ends a whole stack, and if the caller were on
   * it, nothing would answer the request.
   * @template T
   * @param {() => T | Promise<T>} work
   * @returns {Promise<T>} It is rejected at an interrupt.
   */
  attempt(work) {
    const begin = async () => work();
    return new Promise((resolve, reject) => {
      this.#giveUp = reject;
      process.nextTick(() => begin().then(resolve, reject));
    });
  }

  /**
   * @param {unknown} value What the cell awaits.
   * @returns {Promise<unknown>} After an interrupt it never settles, which ends an async loop.
   */
  unlessInterrupted(value) {
    this.#awaits += 1;
    return new Promise((resolve, reject) => {
      const goOn = (settle) => (outcome) => {
        this.#awaits -= 1;
        return this.isInterrupted || settle(outcome);
      };
      Promise.resolve(value).then(goOn(resolve), goOn(reject));
    });
  }

  interrupt() {
    this.isInterrupted = true;
    this.wasAwaiting = this.#awaits > 0;
    this.#giveUp(new Error("It was interrupted."));
  }
}

/** @returns {Promise<void>} Once Ctrl-C no longer ends the process. */
async function install() {
  keepTheSignal();
  // With async hooks on, as for AsyncLocalStorage, node aborts if a callback is ended midway.
  // So the watchdog first has it forget which callbacks it is in.
  const { clearAsyncIdStack } = require("internal/async_hooks");
  Object.defineProperty(globalThis, "$leaveCallbacks", { value: clearAsyncIdStack });
  // With its own streams, it does not stand between ours and the terminal.
  const options = { workerData: shared, execArgv: [], stdout: true, stderr: true };
  const watchdog = new Worker(path.join(__dirname, "watchdog.cjs"), options);
  await once(watchdog, "message");
  watchdog.on("message", (id) => {
    Atomics.add(shared.heard, 0, 1);
    Atomics.notify(shared.heard, 0);
    if (current?.id === id) {
      current.interrupt();
    }
  });
}

/** node takes a signal over when it gets a listener, and many libraries add one to exit by. */
function keepTheSignal() {
  for (const listener of process.listeners("newListener")) {
    process.off("newListener", listener);
    process.on("newListener", (name, ...rest) => name === "SIGINT" || listener(name, ...rest));
  }
}

module.exports = { Turn, install };
