import ipaddr from "ipaddr.js";
import { type AddressCheck, isPublicAddress } from "./guard.ts";

const INTERNAL = ["private", "loopback", "uniqueLocal", "carrierGradeNat"];
/** The metadata services of AWS, Google and Alibaba that lie in those ranges. The others are link-local. */
const METADATA = ["fd00:ec2::254", "fd20:ce::254", "100.100.100.200"];

/** Where a URL that `inspect` lists may lead: also to the team's own network, but never to a cloud's metadata service. */
export const isListableAddress: AddressCheck = (address) => {
  if (isPublicAddress(address)) return true;
  const parsed = ipaddr.isValid(address) ? ipaddr.process(address) : undefined;
  return parsed !== undefined && INTERNAL.includes(parsed.range()) && !METADATA.includes(parsed.toString());
};
