import * as pc from "playcanvas";
import { SpzParser } from "playcanvas/scripts/esm/parsers/spz-parser.mjs";

export async function open(canvas, view) {
  const app = new pc.Application(canvas, {
    graphicsDeviceOptions: { antialias: false, preserveDrawingBuffer: true },
  });
  app.loader.getHandler("gsplat").addParser(new SpzParser(app));
  pc.WasmModule.setConfig("ZstdDecoderModule", { fallbackUrl: "zstd.js" });

  const camera = new pc.Entity();
  camera.addComponent("camera", { fov: view.fov, clearColor: pc.Color.BLACK, toneMapping: pc.TONEMAP_NONE });
  app.root.addChild(camera);
  camera.setPosition(...view.eye);
  camera.lookAt(pc.Vec3.ZERO, new pc.Vec3(...view.up));

  const isGltf = view.url.endsWith(".glb");
  const asset = await new Promise((resolve, reject) => {
    app.assets.loadFromUrl(view.url, isGltf ? "container" : "gsplat", (error, loaded) =>
      error ? reject(error) : resolve(loaded),
    );
  });
  const splats = isGltf ? asset.resource.instantiateRenderEntity() : new pc.Entity();
  if (!isGltf) splats.addComponent("gsplat", { asset });
  app.root.addChild(splats);
  app.start();
  return () => app.render();
}
