name: Godot
description: Prepares an Ubuntu runner for the tests, with Godot's own editor and release template.

runs:
  using: composite
  steps:
    - name: Allow the network namespaces that the tests run in
      shell: bash
      run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
    - name: Download Godot
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GH_TOKEN: ${{ github.token }}
        VERSION: 4.6.3-stable
      run: |
        editor=Godot_v${VERSION}_linux.x86_64
        templates=Godot_v${VERSION}_export_templates.tpz
        gh release download "$VERSION" --repo godotengine/godot --pattern "$editor.zip" --pattern "$templates"
        unzip -q "$editor.zip"
        unzip -q -j "$templates" templates/linux_release.x86_64
        chmod +x "$editor" linux_release.x86_64
        echo "GODOT=$PWD/$editor" >>"$GITHUB_ENV"
        echo "GODOT_TEMPLATE=$PWD/linux_release.x86_64" >>"$GITHUB_ENV"
