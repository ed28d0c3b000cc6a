// A thread that waits for Ctrl-C. The main thread cannot hear of one while it is in an endless loop.
"use strict";

const inspector = require("node:inspector");
const vm = require("node:vm");
const { parentPort, workerData } = require("node:worker_threads");

const PATIENCE_MS = 100;
// Between two waits nothing would catch the signal, so each is inside another.
const DEPTH = 3;

const never = new Int32Array(new SharedArrayBuffer(4));
let hasStarted = false;

/** @param {number} depth */
function wait(depth) {
  if (depth === 0) {
    hasStarted ||= (parentPort.postMessage("ready"), true);
    Atomics.wait(never, 0, 0);
  }
  for (;;) {
    try {
      // Only a script can be told of the signal, by being ended.
      vm.runInThisContext(`wait(${depth - 1})`, { breakOnSigint: true });
    } catch {
      interrupt();
    }
  }
}

function interrupt() {
  const request = Atomics.load(workerData.request, 0);
  const heard = Atomics.load(workerData.heard, 0);
  parentPort.postMessage(request);
  if (Atomics.wait(workerData.heard, 0, heard, PATIENCE_MS) === "timed-out") {
    const session = new inspector.Session();
    session.connectToMainThread();
    // A request may have begun meanwhile, and it is then that one which is ended.
    const ended = Atomics.load(workerData.request, 0);
    session.post("Runtime.evaluate", { expression: "$leaveCallbacks()", silent: true });
    session.post("Runtime.terminateExecution");
    Atomics.wait(workerData.heard, 0, heard, PATIENCE_MS);
    session.disconnect();
    // What was ended may have been the reading of the first.
    parentPort.postMessage(ended);
  }
}

globalThis.wait = wait;
wait(DEPTH);
