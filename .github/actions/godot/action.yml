name: Godot
description: Prepares a runner for the tests, with Godot's own editor and, on Linux, its release template.

runs:
  using: composite
  steps:
    - name: Allow the network namespaces that the tests run in
      if: runner.os == 'Linux'
      shell: bash
      run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
    - name: Download Godot
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GH_TOKEN: ${{ github.token }}
        VERSION: 4.6.3-stable
      run: |
        download() { gh release download "$VERSION" --repo godotengine/godot --pattern "$1"; }
        case $RUNNER_OS in
        Linux) build=linux.x86_64 editor=Godot_v${VERSION}_linux.x86_64 ;;
        Windows) build=win64.exe editor=Godot_v${VERSION}_win64.exe ;;
        macOS) build=macos.universal editor=Godot.app/Contents/MacOS/Godot ;;
        esac
        download "Godot_v${VERSION}_$build.zip"
        unzip -q "Godot_v${VERSION}_$build.zip"
        chmod +x "$editor"
        echo "GODOT=$PWD/$editor" >>"$GITHUB_ENV"
        if [ "$RUNNER_OS" = Linux ]; then
          download "Godot_v${VERSION}_export_templates.tpz"
          unzip -q -j ./*.tpz templates/linux_release.x86_64
          chmod +x linux_release.x86_64
          echo "GODOT_TEMPLATE=$PWD/linux_release.x86_64" >>"$GITHUB_ENV"
        fi
    - name: Install micromamba, with which the scripts install their tools
      uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
