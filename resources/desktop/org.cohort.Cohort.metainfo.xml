<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.cohort.Cohort</id>
  <name>Cohort</name>
  <summary>Fine-tune language models with GRPO</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Cohort is a workbench that trains Hugging Face language models on rewards that you choose. It plots a run as it
      goes, and every point leads to the prompts and completions behind it.
    </p>
    <p>A run can be stopped, resumed, replayed and forked, and ends on the same bits.</p>
  </description>
  <launchable type="desktop-id">cohort.desktop</launchable>
  <provides>
    <binary>cohort</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
