// Runs in the export's page before the engine starts. engine.py defines ORDER and tellLauncher().

engine.config.args = ORDER.arguments;
engine.config.onExit = (status) => tellLauncher(JSON.stringify({ status }));

if (ORDER.arguments.includes("--headless")) {
  // The web's main loop takes any display server for its own once the canvas changes its size.
  engine.config.canvasResizePolicy = 0;
  Object.assign(document.getElementById("canvas"), { width: 0, height: 0 });
}

if (ORDER.arguments.includes("--fixed-fps")) {
  // Virtual time waits for no display.
  const channel = new MessageChannel();
  const waiting = [];
  channel.port1.onmessage = () => waiting.shift()();
  window.requestAnimationFrame = (frame) => channel.port2.postMessage(waiting.push(frame));
}

// The shared folder. A file is complete once it has been renamed.
const mounted = engine.init(GODOT_CONFIG.executable).then(() => {
  const files = engine.rtenv.FS;
  const rename = files.rename;
  files.mkdirTree(ORDER.folder);
  files.rename = (from, path) => {
    rename(from, path);
    if (path.startsWith(ORDER.folder)) {
      tellLauncher(JSON.stringify({ path, data: files.readFile(path).toBase64() }));
    }
  };
});
window.putFile = (path, data) =>
  mounted.then(() => engine.rtenv?.FS.writeFile(path, Uint8Array.fromBase64(data)));
Object.entries(ORDER.files).forEach(([path, data]) => putFile(path, data));

// Once `breakTheClock` is set, the library's next reading of the clock fails. Rust's standard
// library panics at that, and nothing that a script can do should.
function withBrokenClock(module, imports) {
  if (!WebAssembly.Module.exports(module).some(({ name }) => name === "gdext_rust_init")) {
    return imports;
  }
  const clock = imports.env.clock_gettime;
  const broken = (...values) => {
    const fails = window.breakTheClock;
    window.breakTheClock = false;
    return fails ? -1 : clock(...values);
  };
  const get = (env, name) => (name === "clock_gettime" ? broken : env[name]);
  return { ...imports, env: new Proxy(imports.env, { get }) };
}

const instantiate = WebAssembly.instantiate;
WebAssembly.instantiate = async (source, imports) => {
  if (source instanceof WebAssembly.Module) {
    return instantiate(source, withBrokenClock(source, imports));
  }
  const module = await WebAssembly.compile(source);
  return { module, instance: await WebAssembly.instantiate(module, imports) };
};
