// Runs one custom check inside QuickJS. engine.py calls start once, and then step until it returns the reply.
(() => {
  const stringify = JSON.stringify;
  const timers = new Map();
  let lastTimer = 0;
  let clock = 0;
  let deadline = 0;
  let reply = null;

  const finish = (outcome, message) => { reply ??= stringify([outcome, String(message ?? "")]); };

  // Nothing outside can happen while a check waits, so timers fire in order with no real delay.
  globalThis.setTimeout = (callback, delay = 0, ...args) => {
    timers.set(++lastTimer, { due: clock + Math.max(Number(delay) || 0, 1), fire: () => callback(...args) });
    return lastTimer;
  };
  globalThis.clearTimeout = (id) => { timers.delete(id); };
  globalThis.console = new Proxy({}, { get: () => () => {} });

  async function run(path, output, details) {
    let check;
    try {
      const module = await import(path);
      check = [module.default, module.check, module.default?.check].find((found) => typeof found === "function");
    } catch (error) {
      return finish("unusable", `it could not be loaded (${error}). It may import only the suite's own files.`);
    }
    if (!check) return finish("unusable", "it exports no function, as its default or as `check`.");
    const result = await check(output, details);
    if (!("pass" in Object(result))) return finish("unusable", "it must return an object such as {pass: true}.");
    finish(result.pass ? "pass" : "fail", result.message);
  }

  globalThis.witnessbox = {
    start(call, limitSeconds) {
      deadline = limitSeconds * 1000;
      run(...JSON.parse(call)).catch((error) => finish("threw", error ?? "null: it may be out of memory."));
    },
    step() {
      if (reply) return reply;
      const [id, timer] = [...timers].sort((a, b) => a[1].due - b[1].due)[0] ?? [];
      // The engine runs only so many promise jobs between steps, so there may be work left even with no timer.
      if (!timer || timer.due > deadline) return null;
      timers.delete(id);
      clock = timer.due;
      try {
        timer.fire();
      } catch (error) {
        finish("threw", error);
      }
      return null;
    },
  };
})();
