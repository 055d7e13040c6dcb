import * as THREE from "three/webgpu";
import { GaussianSplatPLYLoader } from "three/addons/loaders/GaussianSplatPLYLoader.js";
import { GLTFGaussianSplatLoaderExtension } from "three/addons/loaders/GLTFGaussianSplatLoaderExtension.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { SPZLoader } from "three/addons/loaders/SPZLoader.js";
import { GaussianSplat } from "three/addons/objects/GaussianSplat.js";

async function load(url) {
  if (url.endsWith(".glb")) {
    const loader = new GLTFLoader().register((parser) => new GLTFGaussianSplatLoaderExtension(parser));
    return (await loader.loadAsync(url)).scene;
  }
  const loader = url.endsWith(".spz") ? new SPZLoader() : new GaussianSplatPLYLoader();
  return new GaussianSplat(await loader.loadAsync(url));
}

export async function open(canvas, view) {
  const context = canvas.getContext("webgl2", { preserveDrawingBuffer: true });
  const renderer = new THREE.WebGPURenderer({ canvas, context, forceWebGL: true });
  // The splats' colours are sRGB already.
  renderer.outputColorSpace = THREE.LinearSRGBColorSpace;
  await renderer.init();
  const camera = new THREE.PerspectiveCamera(view.fov);
  camera.position.set(...view.eye);
  camera.up.set(...view.up);
  camera.lookAt(0, 0, 0);

  const scene = new THREE.Scene().add(await load(view.url));
  scene.background = new THREE.Color(0);
  return () => renderer.render(scene, camera);
}
