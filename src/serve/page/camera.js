import { $, element } from "./dom.js";

export const events = new EventTarget();

/** Browsers lend the camera only to HTTPS and localhost. A phone's file dialog still offers it. */
export const isAvailable = Boolean(navigator.mediaDevices);
export const isOn = () => Boolean($("#video").srcObject);

export async function start() {
  if (isOn()) return;
  $("#video").srcObject = await navigator.mediaDevices.getUserMedia({
    video: { facingMode: "environment" },
  });
  events.dispatchEvent(new Event("switched"));
  await $("#video").play();
}

export function stop() {
  if (!isOn()) return;
  for (const track of $("#video").srcObject.getTracks()) track.stop();
  $("#video").srcObject = null;
  events.dispatchEvent(new Event("switched"));
}

/** Null while there is no picture. */
export async function frame() {
  const { videoWidth: width, videoHeight: height } = $("#video");
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").drawImage($("#video"), 0, 0);
  const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.92));
  return blob && new File([blob], "camera.jpg");
}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
