// The tour of GROUP BY. `guide.js` says what a tour is made of.

import { counted, listed } from "../dom.js";
import { model } from "../model.js";
import { run } from "../statement/console.js";
import { replicas, stepsNamed, succeeded } from "./findings.js";

const hottest = (columns) => `SELECT ${columns}, max(celsius) FROM sample.readings GROUP BY ${columns}`;

const folds = () => stepsNamed("folds groups").flatMap((step) => step.marks);
const partialGroups = () => folds().reduce((sum, mark) => sum + mark.count, 0);
const groups = () => model.statement.answer.rows.length;

const hasReadings = {
  about: ["ring", "replicas"],
  expects: "the readings of that day",
  holds: () => model.partition?.items?.length > 0,
};

export const GROUP_BY = {
  title: "GROUP BY",
  key: ["sample.readings", "Oslo", "1"],
  replicas: 1,
  steps: ({ a }) => [
    {
      ...hasReadings,
      text: () => `The partition key of sample.readings is a city and a day. Oslo's first day is on ${listed(replicas())}.`,
    },
    {
      button: "Look at the next day",
      act: () => ({ key: ["sample.readings", "Oslo", "2"] }),
      ...hasReadings,
      text: () => `Oslo's second day has another token, and is on ${listed(replicas())}. A city's rows lie all round the ring.`,
    },
    {
      button: "Group by city and day",
      act: () => run(hottest("city, day"), a, "ONE"),
      about: ["diagram", "rows"],
      expects: "the groups folded on replicas",
      holds: () => succeeded() && groups() > 0 && partialGroups() >= groups(),
      text: () => `${a} split the ring into ranges, and a replica of each folded its rows. A group is one partition here, so the ${counted(groups(), "group")} came back whole.`,
    },
    {
      button: "Group by city alone",
      act: () => run(hottest("city"), a, "ONE"),
      about: ["diagram", "rows"],
      expects: "groups that span ranges",
      holds: () => succeeded() && partialGroups() > groups() && model.statement.answer.warnings.length > 0,
      text: () => `Now a group spans ranges. Replicas folded ${partialGroups()} partial groups, and ${a} merged them into ${groups()}. Cassandra refuses this query, as the warning says.`,
    },
  ],
};
