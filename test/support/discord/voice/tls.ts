import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import tls from "node:tls";
import { onTestFinished, vi } from "vitest";
import { folderWith } from "../../folder.ts";

const REQUEST =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=voice -addext subjectAltName=IP:127.0.0.1";

/** A certificate for 127.0.0.1, which this process trusts until the test ends. The voice library always uses TLS. */
export function trustedCertificate() {
  const folder = folderWith();
  const [keyFile, certFile] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  execFileSync("openssl", [...REQUEST.split(" "), "-keyout", keyFile, "-out", certFile], { stdio: "ignore" });
  const [key, cert] = [readFileSync(keyFile), readFileSync(certFile)];
  // Node reads NODE_EXTRA_CA_CERTS only when it starts.
  const { connect } = tls;
  const spy = vi.spyOn(tls, "connect").mockImplementation((options) => connect({ ...options, ca: cert }));
  onTestFinished(() => spy.mockRestore());
  return { key, cert };
}
