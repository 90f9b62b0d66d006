import { diagnoseModel } from "../../agent/models/diagnose.ts";
import { createModels, unkeepableBudgets } from "../../app/models.ts";
import type { Finding } from "../../base/errors.ts";
import type { Settings } from "../../settings.ts";

export async function checkModels(settings: Settings): Promise<Finding[]> {
  const models = await createModels(settings);
  return [
    ...(await Promise.all(models.map(diagnoseModel))),
    ...unkeepableBudgets(settings, models).map(
      ({ problem, fix }): Finding => ({ check: "Budget", status: "fail", detail: problem, fix }),
    ),
  ];
}
