tercel_part(train
  SOURCES
    evaluation.cpp experiment.cpp export.cpp frozen_features.cpp held_out.cpp history.cpp joint_update.cpp
    library_weights.cpp mask_loss.cpp mask_score.cpp metrics.cpp optimiser.cpp pose_loss.cpp pose_score.cpp
    pretrained.cpp run_folder.cpp run_report.cpp sample_gallery.cpp schedule.cpp stages.cpp task.cpp team.cpp
    trainer.cpp training_step.cpp
    int8/calibration.cpp int8/filters.cpp int8/network.cpp int8/quantiser.cpp int8/search.cpp
  USES tercel_models tercel_data tercel_deploy)

add_subdirectory(mpi)
