import * as THREE from "three";
import { SparkRenderer, SplatMesh } from "@sparkjsdev/spark";

export async function open(canvas, view) {
  const renderer = new THREE.WebGLRenderer({ canvas, preserveDrawingBuffer: true });
  const camera = new THREE.PerspectiveCamera(view.fov);
  camera.position.set(...view.eye);
  camera.up.set(...view.up);
  camera.lookAt(0, 0, 0);

  const splats = new SplatMesh({ url: view.url });
  await splats.initialized;
  const scene = new THREE.Scene().add(new SparkRenderer({ renderer }), splats);
  return () => renderer.render(scene, camera);
}
