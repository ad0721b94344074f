# The settings of a run. Override any of them as key=value: python train.py model=transe model.dim=200 seed=1
#
# A group is a directory beside this file:
#   model=NAME       model/NAME.yaml: its `class`, its `schema`, and the defaults that become model.*;
#                    `extends: OTHER` inherits those of another model. my_package.MyModel is a custom model
#   logger=NAME      logger/NAME.yaml, which becomes logger.*
#   data=SOURCE      sets data.source, a benchmark name or a path; the other data.* keys are in data/default.yaml
#   experiment=NAME  experiment/NAME.yaml contains overrides; those on the command line take precedence:
#                      model:
#                        name: transe   # selects the model
#                        dim: 50
#
# Every value is validated against a schema before the run starts. Write a list as key=[a,b] or key=a,b.
model: hybrid
logger: csv
experiment: null

target: []  # target relations, as target=A,B: the run holds out, trains on and reports only those; [] means all
seed: 0
out: null  # the run directory, which must be new or empty; null creates one under runs/
resume: null  # the directory of an interrupted run, which continues with its saved settings
budget: null  # seconds for the whole run, or null for no limit
steps: {}  # steps.STAGE=N ends a stage after N steps, regardless of time: this reproduces a run that had a budget

test: true  # false skips the test split and calibration, for hyperparameter selection
protocols: [entity, relation, tasks, classification, regions, time, popularity]  # each runs if the data set supports it

trainer:  # any argument of Lightning's Trainer; it applies to every stage
  accelerator: cpu
  devices: 1  # a count, or device ids such as [2,3]
