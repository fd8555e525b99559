tercel_part(train
  SOURCES
    evaluation.cpp experiment.cpp export.cpp held_out.cpp history.cpp metrics.cpp optimiser.cpp pose_loss.cpp
    run_folder.cpp run_report.cpp schedule.cpp stages.cpp task.cpp trainer.cpp training_step.cpp
  USES tercel_models tercel_data tercel_deploy)
